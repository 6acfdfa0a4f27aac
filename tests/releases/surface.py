"""List what the installed GeoShield's user docs promise to outside programs, one fact on each line.

A line is `THING`, `THING: FEATURE` or `THING: requires INPUT`. Run as a script with a release's own Python,
it prints that release's list, so it imports nothing from the tests and only what every release has.
"""

import argparse
import ast
import dataclasses
import inspect
import pkgutil
import re
import sys
from pathlib import Path

import click
import django

REQUIRES = ": requires "
_OPENAPI = ("/api/v1", "", "/envs/triage", "/envs/crisis")
_MANUAL = (
    *("README.md", "docs/**/*.md", "examples/*.py", "inference.py", "manage.py"),
    *("docker-compose.yml", ".env.example", "Dockerfile", "openenv.yaml"),
)
# The docs show what these classes offer without naming them.
_RETURNED = ("LocalEnv", "Result")
_VARIABLE = re.compile(r"\b[A-Z]+(?:_[A-Z]+)+\b")


def breaks(released, current):
    """Return what has gone from `released`, and what its things have come to require."""
    gone = [f"gone: {line}" for line in released - current if REQUIRES not in line]
    required = [line for line in current - released if REQUIRES in line]
    return sorted(gone + [f"new: {line}" for line in required if line.split(REQUIRES)[0] in released])


def describe(python_names):
    """Return the lines of this installation. Python has no list of its public names, so they are given."""
    parts = (_routes(), _apis(), _commands(), _management_commands(), _variables())
    lines = {line for part in parts for line in part}
    return lines | {line for name in python_names for line in _python(name)}


def _source_root():
    return Path(pkgutil.resolve_name("geoshield").__file__).parents[1]


def _is_ours(module_name):
    return (_source_root() / module_name.partition(".")[0] / "__init__.py").exists()


def _routes(patterns=None, prefix="/"):
    from django.urls import get_resolver
    from django.urls.resolvers import RoutePattern

    for each in get_resolver().url_patterns if patterns is None else patterns:
        # The regular expressions are catch-alls and the episode API's optional base, which `_apis` covers.
        plain = isinstance(each.pattern, RoutePattern)
        path = prefix + (re.sub("<[^>]+>", "{}", str(each.pattern)) if plain else "")
        if not hasattr(each, "url_patterns"):
            yield from [f"route {path}"] if plain else []
        elif path == "/admin/":
            yield f"route {path}"
        else:
            yield from _routes(each.url_patterns, path)


def _apis():
    from django.test import Client

    for base in _OPENAPI:
        document = Client().get(f"{base}/openapi.json").json()
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                thing = f"api {method.upper()} {base}{path.removeprefix(base)}"
                yield thing
                yield from (f"{thing}: {fact}" for fact in _operation(operation, document))


def _operation(operation, document):
    for parameter in operation.get("parameters", ()):
        yield from [f"requires {parameter['name']}"] if parameter.get("required") else []
        yield f"takes {parameter['name']}"
    for content in operation.get("requestBody", {}).get("content", {}).values():
        schema = _resolved(content.get("schema", {}), document)
        yield from (f"takes {field}" for field in _fields(schema, document))
        yield from (f"requires {field}" for field in schema.get("required", ()))
    for status, response in operation["responses"].items():
        for content in response.get("content", {}).values() if status.startswith("2") else ():
            yield from (f"gives {field}" for field in _fields(content.get("schema", {}), document))


def _resolved(schema, document):
    if "$ref" not in schema:
        return schema
    target = document
    for key in schema["$ref"].split("/")[1:]:
        target = target[key]
    return _resolved(target, document)


def _fields(schema, document, prefix=""):
    if not isinstance(schema, dict) or prefix.count(".") > 4:
        return
    schema = _resolved(schema, document)
    for name, field in schema.get("properties", {}).items():
        yield prefix + name
        yield from _fields(field, document, f"{prefix}{name}.")
    inner = [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ())]
    for each in [*inner, schema.get("items"), schema.get("additionalProperties")]:
        yield from _fields(each, document, prefix)


def _commands():
    from geoshield_site.cli import main

    context = click.Context(main)
    commands = {f"geoshield {name}": main.get_command(context, name) for name in main.list_commands(context)}
    for name, command in {"geoshield": main, **commands}.items():
        thing = f"command {name}"
        yield thing
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        for parameter in command.params:
            is_argument = parameter in arguments
            flags = [f"argument {arguments.index(parameter) + 1}"] if is_argument else parameter.opts
            yield from (f"{thing}: {flag}" for flag in [*flags, *parameter.secondary_opts])
            yield from (f"{thing}: {flags[0]} {each}" for each in getattr(parameter.type, "choices", ()))
            yield from [f"{thing}: {flags[0]} repeats"] if parameter.multiple else []
            yield from [f"{thing}: {flags[0]} from ${parameter.envvar}"] if parameter.envvar else []
            yield from [f"{thing}{REQUIRES}{flags[0]}"] if parameter.required else []


def _management_commands():
    from django.core.management import BaseCommand, get_commands, load_command_class

    common = {flag for each in BaseCommand().create_parser("", "")._actions for flag in each.option_strings}
    for name, app in get_commands().items():
        if not _is_ours(app):
            continue
        thing = f"command geoshield manage {name}"
        yield thing
        actions = load_command_class(app, name).create_parser("", name)._actions
        arguments = [each for each in actions if not each.option_strings]
        for action in actions:
            flags = action.option_strings or [f"argument {arguments.index(action) + 1}"]
            yield from (f"{thing}: {flag}" for flag in flags if flag not in common)
            if action.required and action.nargs != argparse.ZERO_OR_MORE:
                yield f"{thing}{REQUIRES}{flags[0]}"


def _variables():
    """List the names like an environment variable's that the source has as whole strings."""
    for path in _source_root().glob("geoshield*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and _VARIABLE.fullmatch(str(node.value)):
                yield f"setting {node.value}"


def _python(name):
    try:
        value = pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return
    thing = f"python {name}"
    yield thing
    if not name.startswith("geoshield."):
        return
    if inspect.isfunction(value):
        yield from _signature(thing, value)
    elif inspect.isclass(value):
        yield from _class(thing, value)


def _class(thing, cls):
    yield from (f"{thing}: is a {base.__name__}" for base in cls.__mro__[1:-1])
    yield from (f"{thing}{REQUIRES}overriding {name}" for name in getattr(cls, "__abstractmethods__", ()))
    if inspect.isfunction(cls.__init__) or inspect.isfunction(cls.__new__):
        yield from _signature(thing, cls)
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    own = [name for base in cls.__mro__ if _is_ours(base.__module__) for name in vars(base)]
    for name in {*fields, *own}:
        if not name.startswith("_") or name in ("__enter__", "__iter__"):
            yield f"{thing}: .{name}"
            if inspect.isfunction(member := getattr(cls, name, None)) and not name.startswith("_"):
                yield from _signature(f"{thing}.{name}()", member)


def _signature(thing, function):
    yield thing
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for number, parameter in enumerate(parameters, 1):
        yield f"{thing}: takes {parameter.name}"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{thing}: argument {number} is {parameter.name}"
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.default is parameter.empty and not variadic:
            yield f"{thing}{REQUIRES}{parameter.name}"


def documented_names(manual):
    """Return the Python names in the manual, with the public names of each module of the kit among them."""
    names = {"geoshield", "geoshield_site.settings"}
    names |= {name.replace(":", ".") for name in re.findall(r"\bgeoshield(?:_site)?(?:[.:]\w+)+", manual)}
    for module, imported in re.findall(r"from (geoshield[\w.]*) import ([\w, ]+)", manual):
        names |= {f"{module}.{name.strip()}" for name in imported.split(",")}
    # Host names such as geoshield.example.org match too.
    names = {name for name in names if any(_python(name))}
    for name in names | {name.rpartition(".")[0] or name for name in names}:
        module = pkgutil.resolve_name(name)
        if inspect.ismodule(module) and not name.startswith("geoshield_site"):
            defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == name]
            public = [key for key in getattr(module, "__all__", defined) if not key.startswith("_")]
            names |= {name, *(f"{name}.{key}" for key in public)}
    # What `geoshield.make` returns.
    return names | {"geoshield.local.LocalEnv"}


def is_documented(line, code):
    """Say whether the manual's `code` shows the line's name. `--help` and `/docs` show all of theirs."""
    thing, _, fact = line.partition(": ")
    kind, _, name = thing.partition(" ")
    if kind == "route":
        pattern = re.escape(name.rstrip("/")).replace(r"\{\}", r"[^/\s]+")
        return bool(re.search(rf"{pattern}(?![\w-])", code))
    if kind not in ("python", "setting"):
        return True
    names = [name] if REQUIRES in line else [name, fact]
    words = [word for each in names for word in re.findall(r"\w+", each)[-1:]]
    return all(
        word.startswith("__") or word in _RETURNED or re.search(rf"\b{word}\b", code) for word in words
    )


def user_docs(root):
    """Return the code in a checkout's user docs: Markdown's code spans and blocks, and the examples."""
    paths = [path for pattern in _MANUAL for path in root.glob(pattern) if path.stem != "architecture"]
    pieces = [
        re.findall(r"```.*?```|`[^`]+`", path.read_text(), re.S)
        if path.suffix == ".md"
        else [path.read_text()]
        for path in paths
    ]
    return "\n".join(piece for each in pieces for piece in each)


def main():
    django.setup()
    code = user_docs(_source_root())
    lines = describe(documented_names(code))
    sys.stdout.writelines(f"{line}\n" for line in sorted(lines) if is_documented(line, code))


if __name__ == "__main__":
    main()

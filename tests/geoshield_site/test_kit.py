"""/kit, and the agent protocol in /docs."""

import ast
import html
import io
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import PathDistribution, packages_distributions

import httpx
import pytest
from packaging.requirements import Requirement

from geoshield import __version__, dependencies, registry
from geoshield.commands.site_options import SITE_FILE
from geoshield_site import kit
from tests.harness.laptop import Laptop, new_round
from tests.harness.processes import BIN


def copyable(page):
    return [
        html.unescape(text) for text in re.findall(r'class="command"><pre><code>(.*?)</code>', page, re.S)
    ]


def test_the_kit_names_this_site_and_needs_none_of_its_servers(client):
    reply = client.get("/kit", follow=True)
    assert reply.redirect_chain == [(f"/kit/geoshield-{__version__}-py3-none-any.whl", 302)]
    wheel = zipfile.ZipFile(io.BytesIO(reply.content))
    assert wheel.read("geoshield/site.txt") == b"http://testserver"
    folders = {name.split("/")[0].split("-")[0] for name in wheel.namelist()}
    assert folders == {"geoshield", "geoshield_site", "static"}

    metadata = PathDistribution(zipfile.Path(wheel, f"geoshield-{__version__}.dist-info/"))
    needs = {Requirement(line).name for line in metadata.requires}
    assert {"click", "openai", "pydantic", "python-dotenv", "websockets", "wordllama"} <= needs
    assert not {"celery", "django", "psycopg"} & needs
    assert client.get("/kit/geoshield-0.0.1-py3-none-any.whl").status_code == 404


def test_the_kit_declares_all_that_it_imports_but_for_its_extras():
    modules = set()
    for name, path in kit._source_files():
        for node in ast.walk(ast.parse(path.read_bytes())) if name.endswith(".py") else ():
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    of_extras = {"datasets", "gymnasium", "inspect_ai", "sklearn", "threadpoolctl"}
    # pydantic_core comes with pydantic.
    known = {"geoshield", "geoshield_site", "pydantic_core", *of_extras, *sys.stdlib_module_names}
    providers = packages_distributions()
    imported = {providers[top][0].lower() for top in {name.split(".")[0] for name in modules} - known}
    assert imported <= set(dependencies.IMPORTED)


def test_twenty_first_requests_read_the_sources_once_whatever_host_they_name(monkeypatch):
    reads, source_files = [], kit._source_files
    kit._common_part.cache_clear()
    monkeypatch.setattr(kit, "_source_files", lambda: reads.append(1) or source_files())
    urls = [f"https://{number}.example.org" for number in range(20)]
    with ThreadPoolExecutor(len(urls)) as threads:
        wheels = [zipfile.ZipFile(io.BytesIO(wheel)) for wheel in threads.map(kit.build_wheel, urls)]

    assert len(reads) == 1
    assert [wheel.read(f"geoshield/{SITE_FILE}").decode() for wheel in wheels] == urls
    record = wheels[0].read(f"geoshield-{__version__}.dist-info/RECORD").decode()
    assert [line.partition(",")[0] for line in record.splitlines()] == wheels[0].namelist()


@pytest.mark.slow
def test_the_landing_pages_commands_put_a_team_on_the_board_from_a_new_venv(site, tmp_path):
    shown = copyable(httpx.get(site.url, trust_env=False, timeout=60).text)
    install, submit, starter = (
        next(text for text in shown if text.startswith(start))
        for start in ("pip ", "geoshield submit", "# mine.py")
    )
    venv, slug = tmp_path / "venv", new_round(site, ["triage/2", "crisis/1"], 3)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [BIN / "pip", "--python", venv / "bin/python", *install.split()[1:], "--no-compile"]
    subprocess.run(pip, check=True, cwd=tmp_path, capture_output=True)

    with Laptop(site, tmp_path) as laptop:
        laptop.write("mine.py", starter)
        kit = {"program": venv / "bin/geoshield", "GEOSHIELD_URL": None}
        status, output = laptop.run(*submit.split()[1:], "--round", slug, **kit)
        assert (status, laptop.latest()["episodes_invalid"]) == (0, 0), output
        assert laptop.api.get("/team").json()["name"] in laptop.run("board", slug, **kit)[1]
        status, output = laptop.run("--help", **kit)
        assert (status, "submit" in output, "manage" in output) == (0, True, False), output
        assert "only the team's kit" in laptop.run("up", **kit)[1]
        for engine in map(registry.get_engine, ("triage-v1", "triage-v2", "crisis-v1", "watch-v1")):
            status, output = laptop.run("play", "--env", engine.id, **kit)
            assert (status, output.count("[END]")) == (0, len(engine.tasks)), output
    assert not list(venv.glob("lib/*/site-packages/django"))


def test_hello_and_act_are_in_the_api_docs(client, db):
    page = client.get("/docs").text
    assert "<code>hello</code>" in page
    assert "previous_actions" in page
    webhooks = client.get("/api/v1/openapi.json").json()["webhooks"]
    assert set(webhooks) == {"hello", "act"}
    for call in webhooks.values():
        request = call["post"]["requestBody"]["content"]["application/json"]
        assert set(request["example"]) == set(request["schema"]["required"])

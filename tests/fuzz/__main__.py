import gc
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from types import FunctionType

import atheris
import click
import django

# Coverage of these guides the fuzzer. The engines are left out, since counting would slow every replay.
_PARSERS = (
    *("geoshield.agents", "geoshield.bundle", "geoshield.formats", "geoshield.parsing", "geoshield.protocol"),
    *("geoshield.questions", "geoshield.requirements", "geoshield.wire", "rounds.questions", "rounds.sheets"),
    "submissions.links.socket.agent_socket",
)
_HANG_SECONDS = 60


@click.command(context_settings={"show_default": True})
@click.argument("names", metavar="[TARGET]...", nargs=-1)
@click.option("--seconds", type=click.IntRange(1), default=45, help="For each target.")
def main(names, seconds):
    """Fuzz the targets in tests/fuzz/targets.py, or those named. Exits with 1 if any finds a fault."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.fuzz.targets import TARGETS

    if unknown := set(names) - set(TARGETS):
        raise click.UsageError(f"there is no target {min(unknown)}; choose from {', '.join(TARGETS)}")
    for function in _functions_in(_PARSERS):
        atheris.instrument_func(function)
    failed = []
    for name in names or TARGETS:
        click.echo(f"== {name}")
        with tempfile.TemporaryDirectory() as corpus:
            # libFuzzer ends the process in which it runs.
            fuzzer = multiprocessing.get_context("fork").Process(
                target=_fuzz, args=[TARGETS[name], corpus, seconds]
            )
            fuzzer.start()
            fuzzer.join()
        if fuzzer.exitcode:
            failed.append(name)
    if failed:
        sys.exit(f"Faults in {', '.join(failed)}. Keep each input as a case in tests/fuzz/test_targets.py.")


def _functions_in(packages):
    """atheris's own import hook can choose only top-level packages."""
    functions = (each for each in gc.get_objects() if type(each) is FunctionType)
    return [each for each in functions if (each.__module__ or "").startswith(packages)]


def _fuzz(target, corpus, seconds):
    for number, seed in enumerate(target.seeds()):
        Path(corpus, str(number)).write_bytes(seed)
    kept = Path(tempfile.gettempdir(), f"geoshield-fuzz-{target.run.__name__}-")
    limits = [f"-max_total_time={seconds}", f"-timeout={_HANG_SECONDS}"]
    output = [f"-artifact_prefix={kept}", "-verbosity=0", "-print_final_stats=1"]

    def run(data):
        try:
            target.run(data)
        except Exception:
            (file := Path(f"{kept}crash")).write_bytes(data)
            click.echo(f"The input is in {file}, and begins {data[:200]!r}")
            raise

    atheris.Setup([sys.argv[0], corpus, *limits, *output], run)
    atheris.Fuzz()


main()

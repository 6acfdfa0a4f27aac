"""How much faster `--processes` plays an agent that computes: `python -m benchmarks.processes`.

It times the whole `geoshield benchmark` command, with its start, and exits 1 if the scores differ or the
speed-up misses the target. It needs two idle cores.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.7
AGENT = """
from geoshield.agents.loading import load_agent

rules = load_agent("rules")

def act(request):
    sum(number * number for number in range(1_500_000))
    return rules(request)
"""


def timed(folder, *options):
    command = [
        sys.executable,
        "-m",
        "geoshield_site",
        "benchmark",
        "--agent",
        "busy:act",
        "--task",
        "triage/1",
    ]
    began = time.perf_counter()
    subprocess.run(
        [*command, "--seeds", "100", "--output", "out.json", *options],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    seconds = time.perf_counter() - began
    return seconds, [row["scores"] for row in json.loads((folder / "out.json").read_text())["results"]]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "busy.py").write_text(AGENT)
        alone, scores = timed(folder)
        print(f"{'one thread':<16}{alone:5.1f} s")
        for option in ("--concurrency", "--processes"):
            seconds, others = timed(folder, option, "2")
            print(f"{option + ' 2':<16}{seconds:5.1f} s  {alone / seconds:.2f} times as fast")
            if others != scores:
                sys.exit("The scores differ.")
    if alone / seconds < TARGET:
        sys.exit(f"The target is {TARGET}.")


if __name__ == "__main__":
    main()

"""docs/environments/tutorial.md, block by block, in a Python environment of its own with the real pip."""

import re
import sys
import sysconfig
from contextlib import ExitStack

import pytest

from tests.harness.processes import ROOT
from tests.harness.site import Site
from tests.harness.up import Up

BLOCK = re.compile(r"(?P<prose>.*?)```(?P<language>\w+)\n(?P<text>.*?)```", re.DOTALL)


def make_venv(site):
    """It sees this one's packages, and keeps what pip installs to itself."""
    venv = site.folder / "venv"
    assert site.run(sys.executable, "-m", "venv", "--without-pip", venv).returncode == 0
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "parent.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    for name, module in {"pip": "pip", "pytest": "pytest", "geoshield": "geoshield_site"}.items():
        (venv / "bin" / name).write_text(f'#!/bin/sh\nexec {venv}/bin/python -P -m {module} "$@"\n')
        (venv / "bin" / name).chmod(0o755)
    site.env["PATH"] = f"{venv}/bin:{site.env['PATH']}"


def shell(site, script):
    done = site.run("bash", "-e", "-o", "pipefail", "-c", script)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_from_new_env_to_a_ranked_round():
    with Site(migrate=False) as site, ExitStack() as stack:
        make_venv(site)
        engine, printed, old = site.folder / "lantern/geoshield_lantern/__init__.py", "", None
        for prose, language, text in BLOCK.findall((ROOT / "docs/environments/tutorial.md").read_text()):
            if text == "make run\n":
                assert "geoshield up --demo" in (ROOT / "Makefile").read_text()
                up = stack.enter_context(Up(site.folder, site.env, "--demo"))
                demo = up.printed("Leaderboard:")
                site.env["GEOSHIELD_URL"] = up.url
            elif language == "sh":
                printed += shell(site, text)
            elif prose.strip().endswith("replace"):
                old = text
            elif prose.strip() == "with":
                assert engine.read_text().count(old) == 1
                engine.write_text(engine.read_text().replace(old, text))
            else:
                (site.folder / re.findall(r"as\s+`([^`]+)`:", prose)[-1]).write_text(text)

        assert "lantern-v1 keeps the contract." in printed
        assert "finished, 40 of 40 episodes" in demo
        [row] = up.get("/api/v1/rounds/lantern-cup/leaderboard").json()["results"]
        assert (row["team"], row["rank"], list(row["tasks"])) == ("Moths", 1, ["lantern/1", "lantern/2"])
        assert 0 < row["score"] < 0.5
        assert "doors left" in up.get("/dashboard/views/lantern-v1.js").text
        assert "2 passed" in shell(site, "cd lantern && pytest -p no:django")

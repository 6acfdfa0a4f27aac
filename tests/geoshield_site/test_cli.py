import subprocess
import sys

from tests.harness.site import clean_environment

EVERY_HELP = """
import sys
from click.testing import CliRunner
from geoshield_site.cli import main

for name in main.list_commands(None):
    if name != "manage":
        result = CliRunner().invoke(main, [name, "--help"])
        assert result.exit_code == 0 and main.get_command(None, name).help, name
assert CliRunner().invoke(main, ["play", "--env", "crisis", "--task", "1"]).exit_code == 0
print(sorted({"django", "celery", "accounts", "rounds", "sklearn", "openai"}.intersection(sys.modules)))
"""


def test_every_command_has_help_and_starts_without_django(tmp_path):
    done = subprocess.run([sys.executable, "-c", EVERY_HELP], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    assert list(tmp_path.iterdir()) == []


WHERE_IMPORTS_LOOKED = """
import os, sys
from celery import current_app
from django.conf import settings
from django.core.management import call_command

call_command("check")
current_app.loader.import_default_modules()
with current_app.connection_for_write() as connection:
    connection.connect()
print(os.getcwd() in {*sys.path, *sys.path_importer_cache}, settings.OWN)
"""


def test_a_site_command_imports_nothing_from_the_working_directory(tmp_path):
    (tmp_path / "organize.py").write_text("raise SystemExit('the wrong organize')")
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/own.py").write_text("from geoshield_site.settings import *\nOWN = 'own settings'")
    done = subprocess.run(
        ["geoshield", "manage", "shell", "--no-imports", "-c", WHERE_IMPORTS_LOOKED],
        cwd=tmp_path,
        env=clean_environment(PYTHONPATH="conf", DJANGO_SETTINGS_MODULE="own"),
        capture_output=True,
        text=True,
    )
    assert done.stdout.endswith("False own settings\n"), done.stderr

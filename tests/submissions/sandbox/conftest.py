import shutil

import pytest

from tests.harness.needs import need


@pytest.fixture(autouse=True)
def sandbox_on(settings, tmp_path):
    need(shutil.which("bwrap"), "bubblewrap is not installed")
    settings.GEOSHIELD_SANDBOX = True
    settings.GEOSHIELD_SANDBOX_DIR = tmp_path / "sandbox"

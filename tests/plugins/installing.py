"""Packages as pip leaves them in a folder, without the seconds that pip takes."""

import shutil
from pathlib import Path

from tests.harness.processes import ROOT

MOODY = Path(__file__).with_name("moody.py").read_text()
TAXI = (ROOT / "examples/taxi/geoshield_taxi.py").read_text()


def install(folder, name, code, version="1.0", engine_id=None, requires=""):
    """The package `geoshield-NAME`, whose one module holds `code` and the engine `NAME-v1`."""
    uninstall(folder, name)
    metadata = folder / f"geoshield_{name}-{version}.dist-info"
    metadata.mkdir(parents=True)
    needs = requires and f"Requires-Dist: {requires}\n"
    (metadata / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: geoshield-{name}\nVersion: {version}\n{needs}"
    )
    entry = f"{engine_id or f'{name}-v1'} = geoshield_{name}:ENGINE"
    (metadata / "entry_points.txt").write_text(f"[geoshield.environments]\n{entry}\n")
    (folder / f"geoshield_{name}.py").write_text(code)


def uninstall(folder, name):
    for metadata in folder.glob(f"geoshield_{name}-*.dist-info"):
        shutil.rmtree(metadata)
    (folder / f"geoshield_{name}.py").unlink(missing_ok=True)
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)


def moody_as(name, more=""):
    return MOODY.replace('name = "moody"', f'name = "{name}"') + more

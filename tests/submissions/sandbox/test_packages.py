"""Requirements, from an index of wheels that each test makes."""

import os
import shutil
import tarfile
import zipfile

import pytest

from geoshield import RequestError
from geoshield.protocol.causes import EndpointError
from geoshield.requirements import read_requirements
from submissions.links.sandbox import packages
from submissions.links.sandbox.process import SandboxError
from tests.harness.processes import free_port
from tests.submissions.sandbox.running import BARE, bare, call, link_to


class Index:
    def __init__(self, folder):
        self.folder = folder
        self.trace = folder.with_name("ran-outside")
        self._code = f"import os\nif os.path.isdir('{folder}'): open('{self.trace}', 'w')\n"

    def add_wheel(self, name, version, *needs):
        facts = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        info = f"{name}-{version}.dist-info"
        with zipfile.ZipFile(self._path(name, f"{name}-{version}-py3-none-any.whl"), "w") as wheel:
            wheel.writestr(f"{name}.py", f"{self._code}VERSION = '{version}'")
            wheel.writestr(f"{name}.pth", f"import {name}")
            wheel.writestr(f"{info}/METADATA", "\nRequires-Dist: ".join([*facts, *needs]))
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
        self._list(name)

    def add_source(self, name):
        (source := self.folder.with_name("source")).mkdir()
        (source / "backend.py").write_text(self._code)
        build = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
        (source / "pyproject.toml").write_text(build)
        with tarfile.open(path := self._path(name, f"{name}-1.tar.gz"), "w:gz") as archive:
            archive.add(source, f"{name}-1")
        self._list(name)
        return path.as_uri()

    def _path(self, name, file):
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name / file

    def _list(self, name):
        links = [f'<a href="{path.name}">{path.name}</a>' for path in (self.folder / name).glob(f"{name}-*")]
        self._path(name, "index.html").write_text("".join(links))


@pytest.fixture
def index(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "index").as_uri())
    index = Index(tmp_path / "index")
    yield index
    assert not index.trace.exists()


def needing(text):
    agent = bare("import top, base, plus\nact = lambda _: {'base': base.VERSION}")
    return link_to({**agent, "requirements.txt": text}, BARE)


def test_requirements_and_what_they_need_are_installed_once(index):
    index.add_wheel("top", "1", "base<2", "plus; extra == 'more'", "absent; sys_platform == 'win32'")
    index.add_wheel("plus", "1", "top")
    index.add_wheel("base", "1")
    index.add_wheel("base", "2")
    assert call(needing("base\nTop[more]==1"), {}) == [{"base": "1"}]
    shutil.rmtree(index.folder)
    assert call(needing("# The same.\r\ntop[more] == 1\r\nbase\r\n"), {}) == [{"base": "1"}]


def test_no_package_is_built(index):
    index.add_wheel("top", "1", f"built @ {index.add_source('built')}")
    with pytest.raises(EndpointError, match=r"Requirements not installed: .* no wheel of built"):
        call(needing("built"))
    with pytest.raises(EndpointError, match=r"among what top needs, .* is not a name with a version"):
        call(needing("top"))


def test_an_index_that_is_down_is_not_the_teams_fault(index, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{free_port()}/simple")
    monkeypatch.setenv("PIP_RETRIES", "0")
    with pytest.raises(SandboxError, match="could not fetch"):
        call(needing("top"))


def test_installations_past_the_budget_are_deleted_unless_in_use(monkeypatch):
    def install(requirements, folder):
        (folder / "files").mkdir()
        (folder / "size").write_text("10")

    monkeypatch.setattr(packages, "_install", install)
    monkeypatch.setattr(packages, "_CACHE_BYTES", 5)
    with packages.installed(["held"]) as held:
        with packages.installed(["old"]) as old:
            pass
        with packages.installed(["new"]) as new:
            assert (held.exists(), old.exists(), new.exists()) == (True, False, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(encoding):
    text = "# für uns\r\nSciPy == 1.14.1  # pinned\r\n\r\ngeoshield @ https://site.example/kit.whl\r\nA_b>=2"
    assert list(map(str, read_requirements(text.encode(encoding)))) == ["scipy==1.14.1", "a-b>=2"]


@pytest.mark.parametrize(
    "line",
    ["-r other.txt", "--index-url x", "-e .", "./lib", "a @ file:///a", "a-1-py3-none-any.whl", "a===/b"],
)
def test_anything_but_a_name_and_a_version_is_refused_by_line(line):
    with pytest.raises(RequestError, match=r"requirements\.txt, line 2: .* is not a name with a version"):
        read_requirements(f"numpy\n{line}".encode())

"""Reading an uploaded agent's `requirements.txt`, which may hold only names and versions."""

import codecs
import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from geoshield.errors import RequestError
from geoshield.parsing import shown

MAX_BYTES = 64 * 1024
MAX_PACKAGES = 200
_MAX_LINE_CHARS = 300
_COMMENT = re.compile(r"(^|\s)#.*")
_KIT = re.compile(r"geoshield(?![\w.-])", re.IGNORECASE)
_FILE_NAME = re.compile(r"\.(whl|zip|tar|gz|tgz|bz2|xz)$", re.IGNORECASE)


def read_requirements(data: bytes) -> list[Requirement]:
    """Return the requirements, without the kit, which every sandbox has. Raises `RequestError`."""
    if len(data) > MAX_BYTES:
        raise RequestError(f"requirements.txt is over the limit of {MAX_BYTES // 1024} kB")
    # `pip freeze > requirements.txt` writes UTF-16 in Windows PowerShell.
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    requirements = []
    for number, line in enumerate(data.decode(encoding, errors="replace").splitlines(), start=1):
        text = _COMMENT.sub("", line).strip()
        if text and not _KIT.match(text):
            try:
                requirements.append(named_requirement(text))
            except RequestError as error:
                raise RequestError(f"requirements.txt, line {number}: {error}") from None
    if len(requirements) > MAX_PACKAGES:
        raise RequestError(f"requirements.txt names more than {MAX_PACKAGES} packages")
    return requirements


def named_requirement(text: str) -> Requirement:
    """Parse a requirement, refusing any that pip could take for an option, an address or a file."""
    problem = RequestError(
        f"{shown(text)} is not a name with a version, like scipy==1.14.1; "
        "options, hashes, addresses and files are not taken"
    )
    try:
        requirement = Requirement(text if len(text) <= _MAX_LINE_CHARS else "")
    except (InvalidRequirement, RecursionError):
        raise problem from None
    # What follows === may be any text.
    if requirement.url or "===" in text or _FILE_NAME.search(f"{requirement.name}{requirement.specifier}"):
        raise problem
    requirement.name = canonicalize_name(requirement.name)
    return requirement

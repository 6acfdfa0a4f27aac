"""The formats of a round: which cases a run plays, how runs become a board, and a bundle's records.

`base.Format` is the interface. Open rounds and finals differ only in who may submit and when, which is the
site's business (`rounds/formats/`), so here both are `best_run.BestRun`.
"""

from geoshield.bundle.records import FORMAT
from geoshield.errors import RequestError
from geoshield.formats.base import Format
from geoshield.formats.best_run import BestRun
from geoshield.formats.duel.format import Duel
from geoshield.parsing import shown
from geoshield.wire import Json

FORMATS: tuple[type[Format], ...] = (BestRun, Duel)


def format_of(first: Json) -> type[Format]:
    """Return the format of the bundle that has this first line. Raises `RequestError` if there is none."""
    if first.get("format") != FORMAT:
        raise RequestError("this is not a GeoShield bundle, or its first line is missing")
    format = next((each for each in FORMATS if each.header_type == first.get("type")), BestRun)
    if first.get("format_version") not in format.versions:
        raise RequestError(
            f"the bundle has format version {shown(first.get('format_version'))}, and this GeoShield reads "
            f"version {' or '.join(map(str, format.versions))}; upgrade it"
        )
    return format

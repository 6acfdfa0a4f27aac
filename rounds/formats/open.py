"""An open round: teams submit at any time within a quota, and each run is ranked when it finishes."""

from rounds.formats.base import Format


class Open(Format):
    kind = name = "open"

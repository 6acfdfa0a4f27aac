"""An open round: teams submit at any time within a quota, and each run is ranked when it finishes."""

from rounds.formats.base import Format


class Open(Format):
    kind = name = "open"

    @property
    def default_holdout(self) -> float:
        """Half, so that submitting often wins no place. A round with no end is never published."""
        return 0.5 if self.round.closes else 0

"""A final: each team nominates one agent, all run at the close, and no result shows until publication."""

from datetime import datetime, timedelta

from geoshield.errors import FieldError
from rounds.definition import Definition
from rounds.formats.base import Format


class Final(Format):
    kind = name = "final"
    runs_at_close = seals_scores = sends_cases_once = True
    has_quota = False

    @classmethod
    def check_definition(cls, definition: Definition) -> None:
        if definition.closes is None:
            raise FieldError("closes", "a final needs a close, which is when its agents are evaluated")
        if definition.freezes:
            raise FieldError("freezes", "a final shows no results until you publish, so leave this out")
        if definition.rank_by == "agent":
            # A team's first agent would show it the cases that its second is ranked on.
            raise FieldError("rank_by", 'a final takes one agent from each team, so it must be "team"')

    @property
    def runs_start(self) -> datetime | None:
        return self.round.closes

    @property
    def start_window_ends(self) -> datetime | None:
        start, minutes = self.runs_start, self.round.start_window_minutes
        return start + timedelta(minutes=minutes) if start and minutes else None

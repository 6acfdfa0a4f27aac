"""What a team's code raised, as text, which reads the same whichever process ran that code."""

import os
import sysconfig
import traceback
from dataclasses import dataclass
from pathlib import Path

_KIT = f"{Path(__file__).parents[1]}{os.sep}"


@dataclass(frozen=True)
class Raised:
    name: str
    message: str
    trace: str
    """The traceback, from the team's own function on."""
    origin: str
    """The file and line that raised it."""
    own_place: str
    """The last file and line of the team's own code that it passed, if any."""

    @staticmethod
    def of(error: BaseException) -> "Raised":
        if isinstance(error, RaisedError):
            return error.raised
        frames = traceback.extract_tb(error.__traceback__)
        installed = (_KIT, "<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib")))
        places = [f"{frame.filename}, line {frame.lineno}" for frame in frames]
        own = [place for place in places if not place.startswith(installed)]
        start = error.__traceback__
        while start and start.tb_frame.f_code.co_filename.startswith(_KIT):
            start = start.tb_next
        trace = "".join(traceback.format_exception(type(error), error, start)).rstrip()
        return Raised(type(error).__name__, str(error), trace, places[-1], own[-1] if own else "")

    def __str__(self) -> str:
        return f"{self.name}: {self.message}" + (f" ({self.own_place})" if self.own_place else "")


class RaisedError(Exception):
    """Stands for an exception in another process, whose class may be the team's own."""

    def __init__(self, raised: Raised) -> None:
        super().__init__(raised)
        self.raised = raised

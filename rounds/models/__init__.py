from rounds.models.assistants import Assistantship
from rounds.models.benchmarks import Benchmark
from rounds.models.entry import (
    Admission,
    Disqualification,
    Entrant,
    EntryRequest,
    RosterEntry,
    RulesAcceptance,
    RulesVersion,
)
from rounds.models.log import LogEntry, LoggedPerson
from rounds.models.packs import PackPart, PackUse
from rounds.models.round import Announcement, Round, RoundQuerySet, new_key

__all__ = [
    "Admission",
    "Announcement",
    "Assistantship",
    "Benchmark",
    "Disqualification",
    "Entrant",
    "EntryRequest",
    "LogEntry",
    "LoggedPerson",
    "PackPart",
    "PackUse",
    "RosterEntry",
    "Round",
    "RoundQuerySet",
    "RulesAcceptance",
    "RulesVersion",
    "new_key",
]

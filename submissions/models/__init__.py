from submissions.models.presence import AgentConnection, Relay, SweepPass, Worker
from submissions.models.reruns import RoundRerun
from submissions.models.runs import (
    MAX_CODE_CHARS,
    MAX_LINK_CHARS,
    MAX_METHOD_CHARS,
    Agent,
    AgentKind,
    Duelist,
    PlayedEpisode,
    QuotaGrant,
    Submission,
    new_salt,
)
from submissions.models.uploads import Archive, ArchiveChunk, Upload

__all__ = [
    "MAX_CODE_CHARS",
    "MAX_LINK_CHARS",
    "MAX_METHOD_CHARS",
    "Agent",
    "AgentConnection",
    "AgentKind",
    "Archive",
    "ArchiveChunk",
    "Duelist",
    "PlayedEpisode",
    "QuotaGrant",
    "Relay",
    "RoundRerun",
    "Submission",
    "SweepPass",
    "Upload",
    "Worker",
    "new_salt",
]

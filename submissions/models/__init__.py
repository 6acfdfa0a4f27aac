from submissions.models.presence import AgentConnection, Relay, SweepPass, Worker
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

__all__ = [
    "MAX_CODE_CHARS",
    "MAX_LINK_CHARS",
    "MAX_METHOD_CHARS",
    "Agent",
    "AgentConnection",
    "AgentKind",
    "Duelist",
    "PlayedEpisode",
    "QuotaGrant",
    "Relay",
    "Submission",
    "SweepPass",
    "Worker",
    "new_salt",
]

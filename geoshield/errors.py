"""Errors whose message is written for the user, who needs no traceback to act on it."""


class GeoShieldError(Exception):
    """Base of every error that GeoShield raises on purpose."""


class RequestError(GeoShieldError, ValueError):
    """A request that cannot be served: an unknown name, a finished episode, input past a limit."""


class TooLargeError(RequestError):
    """Input past a stated limit. The message names the limit."""


class UnavailableError(RequestError):
    """An environment that is not installed here, or that failed to load."""


class EngineError(RequestError):
    """A plug-in's own code failed or took too long, which is never the agent's fault.

    The message holds nothing of the case.
    """


class EngineBusyError(EngineError):
    """An engine has no room for another episode now, but will when one of its episodes ends."""


class EngineDownError(EngineError):
    """An engine's server cannot be reached now, as while it restarts or wakes."""


class ReplayError(GeoShieldError):
    """A bundle could not be replayed on this machine, which says nothing for or against it."""

    def __str__(self) -> str:
        return f"cannot check the bundle on this machine: {super().__str__()}"


class AgentBusyError(GeoShieldError):
    """An agent cannot act yet, and asks to be sent the same request after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[type, tuple[str, float]]:
        return type(self), (str(self), self.retry_after)


class AgentDiedError(GeoShieldError):
    """A process that ran the agent has ended, and the command ends with it."""


class FieldError(RequestError):
    """A bad value in a file or form; whoever reads the file adds its name and the line."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem

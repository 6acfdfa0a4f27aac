"""An organizer's OpenEnv server as an engine: the connection to it, the engine, and a first trial."""

"""Agents that run in this process: loading one by name, the `llm` agent, and serving one over HTTP."""

"""Agents that run in this process: loading one by name, the `llm` agent, and serving one over HTTP."""

from geoshield.agents.loading import load_agent

__all__ = ["load_agent"]

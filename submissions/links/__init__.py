"""The ways in which a worker reaches an agent: one `AgentLink` for each kind of agent."""

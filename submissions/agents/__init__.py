"""A team's agents: registering them, their secrets, and the addresses that the site may call."""

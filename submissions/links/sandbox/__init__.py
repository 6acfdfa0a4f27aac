"""Running an uploaded agent on a worker, inside bubblewrap.

`link.py` is the `AgentLink`. It gives each episode played at once a sandbox of its own (`process.py`), so
ending a sandbox ends all that it has started and all that it remembers.
"""

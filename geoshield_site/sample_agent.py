"""`geoshield agent` with the heartbeat that `up` listens for. The other children get theirs from Django."""

from geoshield.commands.agent import command
from geoshield_site import heartbeat

if __name__ == "__main__":
    heartbeat.start()
    command()

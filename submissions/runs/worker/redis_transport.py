"""kombu's Redis transport, without its keeping of unacknowledged messages."""

from kombu.transport import redis


class Channel(redis.Channel):
    # Leases bring lost work back. Putting messages back while Redis is down would crash the worker.
    ack_emulation = False
    do_restore = False


class Transport(redis.Transport):
    Channel = Channel

"""A submission's life once it is accepted: the queue, leases, the worker, and how a run ends."""

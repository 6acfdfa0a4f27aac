from django.dispatch import Signal

round_corrected = Signal()
"""Sent with `round` and the names of its `changed` keys, when an opened round has been given other terms.

It is sent for each stage, inside the transaction, which holds the round and its waiting submissions.
"""

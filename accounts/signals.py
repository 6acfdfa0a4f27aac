from django.dispatch import Signal

organizer_acted = Signal()
"""Sent with `actor`, `action`, `subject` and `details`, for the log, which lies above this app."""

became_organizer = Signal()
"""Sent with `user`, in the transaction that appoints them."""

member_joined, member_left = Signal(), Signal()
"""Sent with `team`, in the transaction that changes it."""

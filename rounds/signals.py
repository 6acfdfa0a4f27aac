from django.dispatch import Signal

teams_requested = Signal()
"""Asks the apps above how many teams have entered `round`. A receiver returns that number."""

duel_formed = Signal()
"""Sent with `round`, inside the transaction that makes it a duel's defence round."""

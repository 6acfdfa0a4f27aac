from django.dispatch import Signal

submissions_finished = Signal()
"""Sent with `submissions`, of any rounds, inside the transaction that scores them. Checks are left out."""

result_restored = Signal()
"""Sent with `submission`, inside the transaction in which it takes its re-run's place again."""

run_abandoned = Signal()
"""Sent with a ranked `submission` that was sent a case, in the transaction that fails or cancels it."""

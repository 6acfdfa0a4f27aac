import pytest
from django.utils import timezone


@pytest.fixture
def stopped_clock(time_machine):
    """Pages state times to the microsecond, where 09:15:30.625 reads like a score of 0.625.

    A chart also ends at the present minute, so two readings of one page can differ.
    """
    time_machine.move_to(timezone.now().replace(microsecond=0), tick=False)

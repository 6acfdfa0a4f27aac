"""Leases with fencing numbers, for any row that one worker at a time may work on.

Each acquisition raises the row's `fence`. A worker's writes count only under the number that it acquired,
so one that was paused past its lease cannot overwrite the work of its successor.
"""

from datetime import timedelta
from typing import Any, Self, TypeVar

from django.db import models
from django.db.models import F
from django.utils import timezone

_Leased = TypeVar("_Leased", bound="LeasedModel")


class LeaseQuerySet(models.QuerySet[_Leased]):
    """The write methods return whether a row matched. Filter by primary key before calling one."""

    def leased(self) -> Self:
        return self.filter(lease_expires_at__isnull=False)

    def lapsed(self) -> Self:
        return self.filter(lease_expires_at__lt=timezone.now())

    def acquire(self, fence: int, seconds: float, **changes: Any) -> bool:
        """Take the lease, as number `fence + 1`, unless another worker has since `fence` was read."""
        return self._lease(fence, seconds, {"fence": F("fence") + 1, **changes})

    def renew(self, fence: int, seconds: float, **changes: Any) -> bool:
        """Extend the lease that was acquired as number `fence`."""
        return self.leased()._lease(fence, seconds, changes)

    def release(self, fence: int, **changes: Any) -> bool:
        return bool(self.filter(fence=fence).update(lease_expires_at=None, **changes))

    def _lease(self, fence: int, seconds: float, changes: dict[str, Any]) -> bool:
        expiry = timezone.now() + timedelta(seconds=seconds)
        return bool(self.filter(fence=fence).update(lease_expires_at=expiry, **changes))


class LeasedModel(models.Model):
    lease_expires_at = models.DateTimeField(null=True)
    fence = models.PositiveIntegerField(default=0)

    objects = LeaseQuerySet.as_manager()

    class Meta:
        abstract = True

"""Rows that record which workers, sweeper jobs, web processes and agents' sockets are alive."""

from django.db import models
from django.utils import timezone

from submissions.models.runs import Agent


class Worker(models.Model):
    """A worker process, as it last reported itself."""

    name = models.CharField(max_length=255, unique=True)
    slots = models.PositiveIntegerField()
    # The largest upload that it can run. With the sandbox off it has no cores for one.
    upload_cpus = models.PositiveIntegerField(default=0)
    upload_memory_mb = models.PositiveIntegerField(default=0)
    reaches_model = models.BooleanField(default=False)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class SweepPass(models.Model):
    """When one of the sweeper's jobs last succeeded."""

    name = models.CharField(max_length=255, unique=True)
    finished_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Relay(models.Model):
    """A web process, as it last reported itself. Workers reach its agents' sockets at its address."""

    address = models.CharField(max_length=64, unique=True)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.address


class AgentConnection(models.Model):
    """An agent's open socket. It counts only while its relay reports: see `links.socket.connections`."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="+")
    relay = models.CharField(max_length=64)
    key = models.CharField(max_length=32, unique=True)
    # Chosen by the agent's program when it starts, and kept when it connects again.
    instance = models.CharField(max_length=64, blank=True)
    # Its program stays only for one run, so the one that it displaced waits to come back.
    temporary = models.BooleanField(default=False)
    connected_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"agent {self.agent_id} at {self.relay}"

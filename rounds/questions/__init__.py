"""Turning an organizer's file of questions into a stored question set."""

"""Calling a site over HTTP: the connection that both clients share, and the platform API's client."""

"""Duels: each team plans campaigns as red, and defends as blue against everyone else's.

The site, `geoshield verify` and `geoshield duel` all take the cases and the scores from here.
"""

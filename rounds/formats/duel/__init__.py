"""The site's half of a duel. `stages` has its two formats, which are all that other code sees of it."""

"""Runs engines' work where it holds up nobody else: in child processes, which have their own interpreter.

The site and its workers never import a plug-in, so one that raises, crashes or is slow harms only itself.
Built-in engines stay in the process for their quick steps, which cost less than a call to a child. Their
slow tasks and their replays go to child processes too. The site calls engines through `calls.py`.

This is no sandbox: a plug-in's code runs with the rights of the site.
"""

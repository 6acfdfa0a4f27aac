"""Standard output and error that can carry any name."""

import io
import sys


def print_any_text() -> None:
    """Write UTF-8 to a file or a pipe, where Windows would use a code page that lacks most letters.

    A terminal keeps its encoding, and gets an escape for a letter that it lacks.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")

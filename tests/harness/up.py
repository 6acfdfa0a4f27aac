"""`geoshield up` as its user runs it."""

from contextlib import suppress

import httpx
import psutil

from tests.harness.processes import Process, free_port, wait_for


class Up:
    def __init__(self, folder, env, *options, program="geoshield"):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [program, "up", "--port", self.port, *options]
        self.process = Process(command, folder / f"up-{self.port}.log", env=env, cwd=folder)

    def printed(self, text):
        """The output so far, once it holds `text`."""
        self.process.wait_for(lambda: text in self.process.output(), f"it printed {text!r}")
        return self.process.output()

    def get(self, path):
        return httpx.get(self.url + path, timeout=60, trust_env=False)

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def child(self, word):
        """The supervised process whose command has this word, or None while none runs.

        Those further down come and go, and have their parent's command until they have started their own.
        """
        for process in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if word in process.cmdline():
                    return process
        return None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.stop()


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until_gone(processes):
    wait_for(lambda: not any(map(alive, processes)), "every process to end", seconds=60)

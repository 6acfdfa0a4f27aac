"""Management commands without the second that it takes to start Django.

A server sets Django up once in a site's environment, and forks for each command. Every command therefore
still has a process and a database connection of its own, and leaves nothing behind for the next.
"""

import gc
import json
import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

from tests.harness.processes import Process

_SOCKET = "commands.sock"


class ForkedCommands:
    def __init__(self, folder, env):
        self.env, self._folder = dict(env), folder
        (folder / _SOCKET).unlink(missing_ok=True)
        # The test binds the socket, so a command that is sent before the server is ready simply waits.
        with socket.create_server(str(folder / _SOCKET), family=socket.AF_UNIX) as listener:
            command = [sys.executable, "-P", "-m", __name__, listener.fileno()]
            options = {"env": env, "cwd": folder, "pass_fds": [listener.fileno()]}
            self._server = Process(command, folder / "commands.log", **options)

    def run(self, arguments):
        """Return what `subprocess.run` would for `geoshield manage ARGUMENTS`."""
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
            outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
            server.settimeout(300)
            try:
                server.connect(str(self._folder / _SOCKET))
                server.sendall(json.dumps([arguments, outputs], default=str).encode() + b"\n")
                status = int(server.recv(16))
            except (ConnectionError, ValueError):
                raise AssertionError(f"{arguments} gave no exit status:\n{self._server.output()}") from None
            return subprocess.CompletedProcess(arguments, status, *(path.read_text() for path in outputs))

    def close(self):
        self._server.kill()


class _Command(socketserver.StreamRequestHandler):
    def handle(self):
        from django.db import connections

        from geoshield_site.commands.manage import run

        arguments, outputs = json.loads(self.rfile.readline())
        for descriptor, path in enumerate(outputs, start=1):
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
        status = 0
        try:
            run([str(word) for word in arguments])
        except SystemExit as stop:
            status = stop.code or 0
        except Exception:  # noqa: BLE001
            status = traceback.format_exc()
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
        connections.close_all()
        sys.stdout.flush()
        self.wfile.write(b"%d" % status)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    def service_actions(self):
        super().service_actions()
        # A test run that was killed closes nothing.
        if os.getppid() != self.parent:
            sys.exit()


def _serve(descriptor):
    import django
    from django.conf import settings

    server = _Server("", _Command, bind_and_activate=False)
    server.socket, server.parent = socket.socket(fileno=descriptor), os.getppid()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geoshield_site.settings")
    gc.disable()
    django.setup()
    # Django's checks, which precede most commands, import every page.
    import_module(settings.ROOT_URLCONF)
    gc.freeze()
    gc.enable()
    server.serve_forever()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))

"""The first program in every sandbox. It hands the worker what only exists inside, and starts the agent.

It runs as a script, with the standard library alone, before any code of the team's.
"""

import os
import resource
import socket
import sys


def main(channel_fd: str, user: str, processes: str, files: str, data: str, port: str, *command: str) -> None:
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(int(user))
        os.setuid(int(user))
    for name, limit in [
        (resource.RLIMIT_NPROC, int(processes)),
        (resource.RLIMIT_NOFILE, int(files)),
        (resource.RLIMIT_DATA, int(data)),
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_SIGPENDING, 256),
    ]:
        resource.setrlimit(name, (limit, limit))
    handles = [os.open(path, os.O_RDONLY) for path in ("/proc", "/tmp")]
    if int(port):
        handles.append(socket.create_server(("127.0.0.1", int(port))).detach())
    with socket.socket(fileno=int(channel_fd)) as channel:
        socket.send_fds(channel, [b"."], handles)
        # A worker that died before bubblewrap began to watch it never answers.
        if not channel.recv(1):
            return
    os.closerange(3, 2**31 - 1)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The system calls that a sandbox may make, compiled by libseccomp for bubblewrap to load.

Any other call fails as if the kernel lacked it, so that libraries fall back to an older one. Among those left
out are calls that make or enter namespaces, look into other processes, move a process to other cores, or hold
memory that belongs to no process (memfd and System V), and io_uring, BPF and keyrings.
"""

import errno
import mmap
import socket
import tempfile
from functools import cache

_ALLOWED = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 sendfile copy_file_range lseek
    open openat creat close close_range dup dup2 dup3 pipe pipe2 ioctl flock fsync fdatasync fadvise64
    fallocate truncate ftruncate stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2
    getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir rename renameat renameat2 link linkat unlink
    unlinkat symlink symlinkat readlink readlinkat mknod mknodat chmod fchmod fchmodat chown fchown lchown
    fchownat umask utime utimes utimensat getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr

    brk munmap mremap mprotect madvise mincore msync membarrier get_mempolicy

    fork vfork execve execveat exit exit_group wait4 waitid kill tkill tgkill pidfd_open pidfd_send_signal
    getpid getppid gettid getpgid getpgrp setpgid getsid setsid getuid geteuid getresuid getgid getegid
    getresgid getgroups setgroups setuid setgid setresuid setresgid capget prctl arch_prctl set_tid_address
    set_robust_list rseq futex getrlimit setrlimit prlimit64 getrusage getpriority setpriority times uname
    sysinfo getcpu getrandom sched_yield sched_getaffinity sched_getparam sched_getscheduler
    sched_get_priority_min sched_get_priority_max

    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack signalfd4
    restart_syscall pause alarm getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun
    timer_delete timerfd_create timerfd_settime timerfd_gettime time gettimeofday clock_gettime clock_getres
    nanosleep clock_nanosleep

    select pselect6 poll ppoll epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
    eventfd eventfd2 bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt
    sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg
"""
_CLONE_NEW_ANYTHING = 0x7E020000
_F_SETLEASE, _F_DUPFD_CLOEXEC = 1024, 1030


@cache
def compiled_filter() -> bytes:
    # Imported here, since the import fails on a machine without libseccomp.
    from pyseccomp import ALLOW, EQ, ERRNO, LT, MASKED_EQ, Arg, SyscallFilter

    rules = SyscallFilter(ERRNO(errno.ENOSYS))
    for name in _ALLOWED.split():
        rules.add_rule(ALLOW, name)
    rules.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_NEW_ANYTHING, 0))
    # Shared anonymous memory stays allocated after a process has dropped its pages, and could not be counted.
    for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS):
        rules.add_rule(ALLOW, "mmap", Arg(3, MASKED_EQ, flag, 0))
    # A lease on a file of the runtime would block every other process that opens it.
    rules.add_rule(ALLOW, "fcntl", Arg(1, LT, _F_SETLEASE))
    rules.add_rule(ALLOW, "fcntl", Arg(1, EQ, _F_DUPFD_CLOEXEC))
    # Some other families, such as a virtual machine's vsock, ignore network namespaces.
    for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6):
        rules.add_rule(ALLOW, "socket", Arg(0, EQ, family))
    rules.add_rule(ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()

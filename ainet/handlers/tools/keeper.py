"""`python keeper.py OWNER BYTES PROGRAM ARGUMENT...` runs a tool in limited memory, and ends as it does.

It leads the tool's process group, and kills all of it once the process OWNER is no longer its parent. Linux's
parent-death signal would miss the tool's own children, and comes when a thread of the owner ends.

`preexec_fn` would save the start of an interpreter, but it can deadlock in a process with threads.
"""

import os
import resource
import signal
import sys

_SECONDS_BETWEEN_LOOKS = 0.05


def _become(command: list[str], max_memory: int) -> None:
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    limit = max_memory if ceiling == resource.RLIM_INFINITY else min(max_memory, ceiling)
    if sys.platform == "linux":  # elsewhere it does not count mapped memory, or cannot be set
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execv(command[0], command)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")


def _watch(tool: int, owner: int) -> int:
    """The tool's exit status, or its signal negated."""

    def look(*_: object) -> None:
        if os.getppid() != owner:
            os.killpg(os.getpid(), signal.SIGKILL)

    # A signal to the group is for the tool to act on.
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGALRM})
    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LOOKS)
    os.closerange(0, 3)  # so that a pipe ends when the tool closes it
    _, status = os.waitpid(tool, 0)
    look()  # a tool that left on seeing its pipes close may have children that did not
    return os.waitstatus_to_exitcode(status)


def _end_as(status: int) -> None:
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the credentials
    if child := os.fork():
        _end_as(_watch(child, int(sys.argv[1])))
    _become(sys.argv[3:], int(sys.argv[2]))

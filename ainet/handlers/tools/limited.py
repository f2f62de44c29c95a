"""`python limited.py BYTES PROGRAM ARGUMENT...` limits its own memory, and becomes that program.

`preexec_fn` would save the start of an interpreter, but it can deadlock in a process with threads.
"""

import os
import resource
import signal
import sys

if __name__ == "__main__":
    wanted, (_, ceiling) = int(sys.argv[1]), resource.getrlimit(resource.RLIMIT_DATA)
    limit = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
    if sys.platform == "linux":  # elsewhere it does not count mapped memory, or cannot be set
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the credentials
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execv(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(f"cannot start {sys.argv[2]}: {error.strerror}")

"""With this folder on PYTHONPATH, Python lacks what it lacks on Windows."""

import asyncio
import errno
import functools
import multiprocessing
import os
import signal
import socket
import subprocess  # noqa: F401  (must load while this is still POSIX)
import sys
from multiprocessing import context, popen_spawn_posix, resource_tracker  # noqa: F401


def unavailable(*_):
    raise NotImplementedError


def open_no_folder(path, *arguments, open_any=os.open, **options):
    if os.path.isdir(path) and sys._getframe(1).f_globals["__name__"] != "shutil":  # noqa: PTH112
        raise PermissionError(errno.EACCES, "Permission denied", path)
    return open_any(path, *arguments, **options)


for module in ("fcntl", "termios", "resource", "pwd", "grp"):
    sys.modules[module] = None
for name in ("fork", "pread", "pwrite", "killpg", "setsid", "mkfifo", "sched_getaffinity", "fdatasync"):
    delattr(os, name)
for name in ("SIGHUP", "SIGPIPE", "SIGALRM", "SIGUSR1", "SIGQUIT", "alarm", "setitimer"):
    delattr(signal, name)
os.open = open_no_folder
socket.socketpair = functools.partial(socket.socketpair, socket.AF_UNIX)
del socket.AF_UNIX, socket.TCP_CORK
del context._concrete_contexts["fork"], context._concrete_contexts["forkserver"]
multiprocessing.get_all_start_methods = lambda: ["spawn"]
multiprocessing.set_start_method("spawn")
asyncio.SelectorEventLoop.add_signal_handler = unavailable
sys.stdout.reconfigure(encoding="cp1252", errors="strict")

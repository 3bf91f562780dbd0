"""Fixtures that run `partwise serve` in processes of their own, on loopback."""

import contextlib
import multiprocessing
import os
import re
import signal
import socket
import sqlite3
import sys
import time
from multiprocessing import forkserver
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def state_files(daemon):
    files = (daemon.state / name for name in ("state.sqlite", "state.sqlite-wal"))
    return {file.name: content for file in files if file.exists() and (content := file.read_bytes())}


def edit_state(daemon, sql, *values):
    with contextlib.closing(sqlite3.connect(daemon.state / "state.sqlite", isolation_level=None)) as database:
        return database.execute(sql, values).fetchall()


def _serve(arguments, log, fault):
    with Path(log).open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if fault:
        fault()
    from partwise_clients.cli.main import main

    sys.exit(main(["serve", *arguments]))


class DaemonProcess:
    """`partwise serve` on one state folder and endpoint, which can be killed and started again."""

    def __init__(self, processes, folder, arguments=(), state=None, bind=None):
        self.state = Path(state or folder / "state")
        self.endpoint = bind or f"tcp://127.0.0.1:{free_port()}"
        self.arguments = [str(argument) for argument in arguments]
        self.process = None
        self._processes = processes
        self._log = folder / "log.txt"

    @property
    def log(self):
        """What the latest run has printed."""
        return self._log.read_text()

    def launch(self, fault=None):
        """Start without waiting. `fault` is a function to run in the process first."""
        self._log.write_text("")
        arguments = ["--state", str(self.state), "--bind", self.endpoint, *self.arguments]
        self.process = self._processes.Process(target=_serve, args=(arguments, self._log, fault), daemon=True)
        self.process.start()
        return self

    def start(self, fault=None):
        self.launch(fault)
        wait_until(lambda: "is ready" in self.log or not self.process.is_alive(), 300)
        assert "is ready" in self.log, self.log
        self.endpoint = re.search(r"is ready on (\S+)", self.log)[1]
        return self

    def wait(self):
        """The exit status."""
        self.process.join(60)
        assert self.process.exitcode is not None, "the daemon did not exit"
        return self.process.exitcode

    def stop(self, number=signal.SIGTERM):
        if self.process and self.process.is_alive():
            os.kill(self.process.pid, number)
            return self.wait()
        return None

    def kill(self):
        self.stop(signal.SIGKILL)

    def client(self, model="default", **options):
        from partwise_clients import Client

        return Client(self.endpoint, model, **{"patience": 60, **options})


@pytest.fixture(scope="session")
def warm_processes():
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["warm"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        forkserver.ensure_running()
    return processes


@pytest.fixture
def new_daemon(warm_processes, tmp_path_factory):
    """Makes private daemons, not yet started: `new_daemon("--seed", 1).start()`."""
    daemons = []

    def make(*arguments, **options):
        daemons.append(DaemonProcess(warm_processes, tmp_path_factory.mktemp("daemon"), arguments, **options))
        return daemons[-1]

    yield make
    for daemon in daemons:
        daemon.kill()


@pytest.fixture
def daemon(new_daemon):
    """A running daemon with a fresh state."""
    return new_daemon().start()


@pytest.fixture
def client(daemon):
    """A client of `daemon`'s default model."""
    with daemon.client() as client:
        yield client

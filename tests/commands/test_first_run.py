"""Compiling the kernels: who says so, Ctrl-C meanwhile, and where there is no room for a cache."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from daemons import wait_until
from partwise_learner import Learner
from scenes import scenes

COMPILING = "Compiling the kernels"


@pytest.fixture
def models(partwise, robots):
    for seed in (0, 1):
        learner = Learner(seed=seed)
        learner.learn_many(scenes(3))
        learner.save(f"{seed}.model")
    Path("robots").symlink_to(robots)


@pytest.mark.parametrize(
    "command",
    [
        "serve --state state --bind tcp://127.0.0.1:*",
        "demo",
        "fit robots -o new.model",
        "merge 0.model 1.model -o new.model",
        "match robots --file 0.model",
        "model --file 0.model",
    ],
)
def test_a_first_run_says_that_it_compiles_and_ctrl_c_ends_it_quietly(partwise, models, monkeypatch, command):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    process = partwise.start(*command.split())
    assert any(COMPILING in line for line in process.stderr)
    partwise.press_ctrl_c(process)
    partwise.finish(process, status=-signal.SIGINT)
    assert not Path("new.model").exists()


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core compiles alone")
def test_the_second_compiler_ends_with_the_first(partwise, robots, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    first = partwise.start("fit", robots, "-o", "new.model")
    wait_until(lambda: any(Path("cache").glob("regions*/*.nbi")))
    (second,) = psutil.Process(first.pid).children()
    first.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        wait_until(lambda: second.status() == psutil.STATUS_ZOMBIE)
    assert not any(Path("cache").glob("parts*/placing*"))  # its last job


def test_only_the_first_run_compiles(partwise, save, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    save(Path("robot"), scenes(3))
    assert partwise("fit", "robot", "--label", "robot", "-o", "robot.model").count(COMPILING) == 1
    assert COMPILING not in partwise("match", "robot", "--file", "robot.model")


def test_a_daemon_that_was_stopped_while_compiling_starts_again(partwise, new_daemon, monkeypatch):
    daemon = new_daemon()
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    first = partwise.start("serve", "--state", daemon.state, "--bind", daemon.endpoint)
    wait_until(lambda: any(Path("cache").glob("*/*.nbi")))
    first.terminate()
    partwise.finish(first, status=-signal.SIGTERM)
    with daemon.start().client() as client:
        assert client.learn_many(scenes(2)) == 2


def test_kernels_run_where_no_cache_can_be_written(tmp_path, monkeypatch):
    # A file in the place of each folder stops even root.
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    (tmp_path / "program.py").write_text(
        "from partwise_learner.jit import kernel\n"
        "print(kernel(lambda x: 2 * x)(3), kernel(lambda x: x + 1)(3))\n"
    )
    run = subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True)
    assert run.stdout == "6 4\n" and run.stderr.count("NUMBA_CACHE_DIR") == 1

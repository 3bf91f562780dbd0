import os
import signal
import subprocess
import sys

import pytest
from PIL import Image

from scenes import scenes


class Commands:
    """Runs `partwise` in processes of its own. Each leads a group, as it would in a terminal."""

    def __init__(self):
        self.started = []

    def start(self, *arguments):
        command = [sys.executable, "-m", "partwise_clients", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.started.append(subprocess.Popen(command, text=True, start_new_session=True, **pipes))
        return self.started[-1]

    def finish(self, process, status=0):
        """All that it printed."""
        printed = "".join(process.communicate(timeout=300))
        assert process.returncode == status and "Traceback" not in printed, printed
        return printed

    def press_ctrl_c(self, process):
        os.killpg(process.pid, signal.SIGINT)

    def __call__(self, *arguments, status=0):
        return self.finish(self.start(*arguments), status)


@pytest.fixture
def partwise(tmp_path, monkeypatch):
    """Runs commands in a scratch folder, checks their exit status, and returns what they printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    commands = Commands()
    yield commands
    for process in commands.started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


@pytest.fixture(scope="session")
def save():
    """Writes pictures into a folder, and returns it."""

    def write(folder, pictures):
        folder.mkdir(parents=True, exist_ok=True)
        for number, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / f"{number}.png")
        return folder

    return write


@pytest.fixture(scope="session")
def robots(save, tmp_path_factory):
    return save(tmp_path_factory.mktemp("robots"), scenes(120))

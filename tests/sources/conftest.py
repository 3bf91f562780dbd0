import pytest

from partwise_clients.cli.main import main


@pytest.fixture
def partwise(daemon, capsys, monkeypatch, tmp_path):
    """Runs a command in a scratch folder against a private daemon, and returns what it printed."""
    monkeypatch.setenv("PARTWISE_CONNECT", daemon.endpoint)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))

    def run(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        return capsys.readouterr()

    return run

"""What every command does before its work."""

from importlib.metadata import version
from pathlib import Path

import pytest

from partwise_clients.cli.main import COMMANDS, main


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARTWISE_CONNECT", f"ipc://{tmp_path}/nobody")


def printed_before_exit(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    return capsys.readouterr().out


def test_no_command_lists_them_all_and_each_has_help(capsys):
    listing = printed_before_exit(capsys)
    for command in COMMANDS:
        assert f"\n    {command}" in listing
        assert printed_before_exit(capsys, command, "--help").startswith(f"usage: partwise {command}")


def test_the_version(capsys):
    assert printed_before_exit(capsys, "--version") == f"partwise {version('partwise')}\n"


@pytest.mark.parametrize(
    "command", ["demo", "model", "history", "match a", "evaluate a", "fit a -o b", "merge a b -o c"]
)
@pytest.mark.parametrize(("plot", "reason"), [("x.docx", "end its name"), ("nowhere/x.png", "its folder")])
def test_a_figure_that_cannot_be_written_is_refused_first(capsys, command, plot, reason):
    assert main([*command.split(), "--plot", plot]) == 1
    assert reason in capsys.readouterr().err and not list(Path().iterdir())


@pytest.mark.parametrize(
    "command", ["match in.png", "demo in.png", "fit in.png -o b", "fit a -o b --prototype in.png"]
)
def test_a_figure_never_overwrites_an_input(capsys, command):
    Path("in.png").write_text("mine")
    assert main([*command.split(), "--plot", "./in.png"]) == 1
    assert "would overwrite" in capsys.readouterr().err and Path("in.png").read_text() == "mine"


def test_a_missing_file_is_named_plainly(capsys):
    assert main(["model", "--file", "nope"]) == 1
    assert capsys.readouterr().err == "partwise model: nope: No such file or directory\n"


@pytest.mark.parametrize(
    "command", ["model", "match a", "evaluate a", "export a --output b", "mark a", "accept a", "ignore a"]
)
def test_a_daemons_model_and_a_file_exclude_each_other(partwise, command):
    assert "not allowed with" in partwise(*command.split(), "--file", "m", "--model", "default", status=2)

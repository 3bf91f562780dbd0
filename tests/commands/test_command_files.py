from partwise_clients.cli.main import COMMANDS
from test_layout import PACKAGES, ROOT, imports_of


def test_the_commands_folder_holds_commands_alone_and_nothing_imports_one():
    graph = imports_of(ROOT, PACKAGES)
    commands = {name for name in graph if name.startswith("partwise_clients.cli.commands.")}
    assert {name.rpartition(".")[2] for name in commands} == {"__init__", *COMMANDS}
    assert [name for name, imported in graph.items() if imported & commands] == []

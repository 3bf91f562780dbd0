import ast
import importlib.util
from pathlib import Path

import partwise_clients
from partwise_clients.cli.main import COMMANDS

ROOT = Path(partwise_clients.__file__).parent


def imported_names(file):
    package = ".".join(file.relative_to(ROOT.parent).parent.parts)
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_nothing_imports_a_command():
    imports = [(file.name, name) for file in ROOT.rglob("*.py") for name in imported_names(file)]
    assert ("main.py", "partwise_clients.cli.terminal.printable") in imports
    assert [found for found in imports if found[1].startswith("partwise_clients.cli.commands")] == []


def test_the_commands_folder_holds_commands_alone():
    assert {file.stem for file in (ROOT / "cli/commands").glob("*.py")} == {"__init__", *COMMANDS}

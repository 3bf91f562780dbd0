"""The shape of the source: which file may import which, and what docs/architecture.md says of it."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["learner/partwise_learner", "daemon/partwise_daemon", "clients/partwise_clients"]
# A folder may import those before it in its own line, and anything of an earlier package.
LAYERS = [
    "images regions art pose parts appearance detail judging model views figures",
    "wire store models net",
    "sources shards exporting dashboard cli",
]


def imports_of(root, packages):
    """For each module, those that it imports: at the top, within functions or only for types."""
    paths = {
        ".".join(path.relative_to((root / package).parent).with_suffix("").parts): path
        for package in packages
        for path in (root / package).rglob("*.py")
    }
    graph = {}
    for name, path in paths.items():
        targets = []
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                targets += [[alias.name] for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = ".".join(name.split(".")[: -node.level or 0] + ([node.module] if node.module else []))
                targets += [[f"{base}.{alias.name}", base] for alias in node.names]
        found = ([m for one in each for m in (one, f"{one}.__init__") if m in paths] for each in targets)
        graph[name] = {modules[0] for modules in found if modules}
    return graph


def backward_imports(graph):
    def place(module):
        package, folder = module.split(".")[:2]
        number = [Path(each).name for each in PACKAGES].index(package)
        folders = LAYERS[number].split()
        return number, folders.index(folder) if folder in folders else None

    def is_backward(ours, theirs):
        return theirs[0] > ours[0] or (theirs[0] == ours[0] and None not in ours + theirs and theirs > ours)

    return [(a, b) for a, targets in graph.items() for b in targets if is_backward(place(a), place(b))]


def test_imports_have_no_cycle_and_run_one_way():
    graph = imports_of(ROOT, PACKAGES)
    graphlib.TopologicalSorter(graph).prepare()
    assert not backward_imports(graph)


def test_a_cycle_and_a_backward_import_would_be_noticed(tmp_path):
    files = {
        "learner/partwise_learner/pose/a.py": "def f():\n    from ..parts import b",
        "learner/partwise_learner/parts/b.py": "from ..pose.a import f\nimport partwise_daemon.c",
        "daemon/partwise_daemon/c.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    graph = imports_of(tmp_path, PACKAGES)
    assert len(backward_imports(graph)) == 2
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()


def test_the_architecture_page_lists_every_folder_in_the_order_of_imports():
    listed = re.findall(r"^\| `([\w/]+)/` \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
    assert listed == [
        name for package, line in zip(PACKAGES, LAYERS, strict=True) for name in (package, *line.split())
    ]
    for package, line in zip(PACKAGES, LAYERS, strict=True):
        assert {path.parent.name for path in (ROOT / package).glob("*/__init__.py")} == set(line.split())

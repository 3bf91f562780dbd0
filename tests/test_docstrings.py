"""Runs the examples in the docstrings."""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts[1:])
    for folder in ("learner", "daemon", "clients")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run_as_a_reader_would_type_them(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With no globals of the module's, an example that lacks an import fails.
    failed, attempted = doctest.testmod(importlib.import_module(name), globs={})
    assert attempted and not failed

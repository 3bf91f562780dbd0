"""The cache of compiled kernels, tried on a copy of the package with one more small kernel in it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import partwise_learner

KERNEL = """
from .factor import FACTOR
from .jit import kernel

@kernel
def scaled(x):
    return FACTOR * x

print(scaled(3), "cached" if scaled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "copied"
    shutil.copytree(
        Path(partwise_learner.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    (copy / "scaling.py").write_text(KERNEL)
    (copy / "factor.py").write_text("FACTOR = 2")
    assert (run(copy), run(copy)) == ("6 compiled", "6 cached")
    return copy


def run(package):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", "import copied.scaling"]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


def test_an_edit_in_another_file_is_noticed_even_if_only_the_index_was_rewritten(package):
    (code,) = package.parent.glob("cache/*/*.nbc")
    stale = code.read_bytes()
    (package / "factor.py").write_text("FACTOR = 5")
    assert run(package) == "15 compiled"
    code.write_bytes(stale)
    assert run(package) == "15 compiled"


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_an_empty_or_cut_file_is_compiled_over(package, ending):
    (file,) = package.parent.glob(f"cache/*/*.{ending}")
    for length in (0, file.stat().st_size // 2):
        file.write_bytes(file.read_bytes()[:length])
        assert run(package) == "6 compiled"
    assert run(package) == "6 cached"

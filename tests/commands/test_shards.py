"""`partwise fit --workers` and `--scheduler`."""

import contextlib
import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

from daemons import free_port, wait_until
from partwise_clients.shards import merging
from partwise_clients.shards.cluster import on_cluster
from partwise_clients.shards.job import learn_shard, plan
from partwise_clients.shards.local import in_processes
from partwise_clients.shards.merging import FAN_IN, narrowed
from partwise_clients.sources import Source
from partwise_learner import BadInput, BadSettings, Learner, merge
from scenes import KITE, scenes
from streams import write_video


def by_hand(source, count, **settings):
    """Every `count`th image to one model, and the models merged."""
    images, learners = list(source), [Learner(**settings) for _ in range(count)]
    for number, learner in enumerate(learners):
        learner.learn_many(images[number::count])
    return merge(learners, one_source=True).to_bytes()


@pytest.fixture(scope="module")
def long_source(tmp_path_factory):
    """A source that keeps two workers busy for a while, and the model that they must make of it."""
    path = tmp_path_factory.mktemp("long") / "robots.npy"
    np.save(path, np.tile(scenes(100), (12, 1, 1)))
    return path, by_hand(Source(path), 2)


def workers_of(fit):
    """They are the children of the command's fork server."""
    return [worker for child in psutil.Process(fit.pid).children() for worker in child.children()]


def test_a_killed_worker_costs_only_time(partwise, long_source):
    path, expected = long_source
    fit = partwise.start("fit", path, "--workers", 2, "-o", "fitted")
    wait_until(lambda: len(workers_of(fit)) == 2, 300)
    workers_of(fit)[0].kill()
    printed = partwise.finish(fit)
    assert "A worker died" in printed and "Learned 1,200 images" in printed
    assert Path("fitted").read_bytes() == expected


def test_workers_that_keep_dying_end_the_run(partwise, long_source):
    fit = partwise.start("fit", long_source[0], "--workers", 2, "-o", "fitted")

    def kill_workers():
        with contextlib.suppress(psutil.NoSuchProcess):
            for worker in workers_of(fit):
                worker.kill()
        return fit.poll() is not None

    wait_until(kill_workers, 300)
    assert "died on one shard" in partwise.finish(fit, status=1)
    assert not Path("fitted").exists()


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "protocol": "tcp", "processes": True, "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_a_cluster_gives_the_same_model_though_a_worker_is_killed(partwise, long_source, cluster):
    path, expected = long_source
    fit = partwise.start("fit", path, "--scheduler", cluster.scheduler_address, "--workers", 2, "-o", "m")
    tasks = cluster.scheduler.task_prefixes
    wait_until(lambda: "learn_shard" in tasks, 300)
    assert tasks["warm_up"].state_counts["memory"] == 1  # for both workers, before either learns
    [busy, *_] = wait_until(
        lambda: [state.name for state in list(cluster.scheduler.workers.values()) if state.processing]
    )
    os.kill(cluster.workers[busy].pid, signal.SIGKILL)
    assert "Learned 1,200 images" in partwise.finish(fit)
    assert Path("m").read_bytes() == expected


def test_a_tree_of_merges_is_the_same_here_and_on_a_cluster(robots, cluster, monkeypatch):
    monkeypatch.setattr(merging, "FAN_IN", 2)
    images, learners = list(Source(robots)), [Learner() for _ in range(4)]
    for number, learner in enumerate(learners):
        learner.learn_many(images[number::4])
    halves = [merge(learners[half::2], one_source=True).to_bytes() for half in (0, 1)]
    jobs = plan(Learner(), Source(robots), 4)
    for messages in (in_processes(jobs), on_cluster(jobs, cluster.scheduler_address)):
        assert [message for message in messages if isinstance(message, bytes)] == halves


def test_ctrl_c_ends_the_workers_and_writes_nothing(partwise, long_source):
    fit = partwise.start("fit", long_source[0], "--workers", 2, "-o", "fitted")
    wait_until(lambda: len(workers_of(fit)) == 2, 300)
    workers = workers_of(fit)
    partwise.press_ctrl_c(fit)
    assert "nothing was written" in partwise.finish(fit, status=130)
    assert not Path("fitted").exists()
    wait_until(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))


def test_shards_find_the_same_categories_and_name_a_bad_image_once(partwise, save):
    folder = save(Path("mixed"), [*scenes(121), *scenes(90, parts=KITE, shape=(90, 120))])
    (folder / "0.png").write_bytes(b"\x89PNG")
    printed = partwise("fit", folder, "--in-order", "--workers", 3, "-o", "fitted", status=1)
    assert printed.count("mixed/0.png") == 1 and "1 failed" in printed
    categories = Learner.load("fitted").snapshot().categories
    assert [(category.images, category.shape) for category in categories] == [
        (120, (112, 92)),
        (90, (88, 117)),
    ]


@pytest.mark.parametrize("clips", [1, 2], ids=["frames dealt", "files dealt"])
def test_shards_count_incomplete_frames_as_one_worker_does(partwise, clips):
    Path("clips").mkdir()
    for number in range(clips):
        path = write_video(Path(f"clips/{number}.ts"), scenes(40, seed=number), gop_size=10)
        whole = path.read_bytes()
        cut = len(whole) // 2 // 188 * 188  # MPEG-TS comes in packets of this size
        path.write_bytes(whole[:cut] + whole[cut + 3 * 188 :])
    one, two = (partwise("fit", "clips", "--workers", n, "-o", n, status=1) for n in (1, 2))
    assert re.search(r"; \d+ incomplete", one)[0] in two


def test_the_papers_shards_share_the_prototypes_of_one_stream(partwise, robots):
    partwise("fit", robots, "--preset", "paper", "--workers", 2, "-o", "fitted")
    first = next(iter(Source(robots)))
    assert Path("fitted").read_bytes() == by_hand(Source(robots), 2, preset="paper", prototypes=[first])


def test_a_worker_learns_what_was_listed_and_refuses_a_source_that_has_shrunk_or_gone(save, tmp_path):
    folder = save(tmp_path / "robots", scenes(4))
    np.save(folder / "stack.npy", scenes(6, seed=1))
    first, second = plan(Learner(), Source(folder, shuffle=False), 2)
    save(folder, scenes(8))
    assert learn_shard(first)[0].learned == 5
    np.save(folder / "stack.npy", scenes(5, seed=1))
    with pytest.raises(BadInput, match=r"stack\.npy is not as it was"):
        learn_shard(second)
    folder.rename(tmp_path / "elsewhere")
    with pytest.raises(BadInput, match="cannot see"):
        learn_shard(second)


@pytest.mark.parametrize("count", [1, 64, 65, 800, 4096])
def test_the_tree_merges_each_model_once_and_few_at_a_time(count):
    def merge_each(groups):
        assert all(2 <= len(group) <= FAN_IN for group in groups)
        return [[shard for model in group for shard in model] for group in groups]

    last = narrowed([[shard] for shard in range(count)], merge_each)
    assert len(last) <= FAN_IN and sorted(shard for model in last for shard in model) == list(range(count))


def test_no_worker_starts_while_the_kernels_are_compiled(partwise, robots, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    fit = partwise.start("fit", robots, "--workers", 2, "-o", "fitted")
    assert any("Compiling the kernels" in line for line in fit.stderr)
    assert all("warming" in child.cmdline()[-1] for child in psutil.Process(fit.pid).children())


def test_an_absent_scheduler_is_reported(partwise, robots):
    address = f"tcp://127.0.0.1:{free_port()}"
    printed = partwise("fit", robots, "--scheduler", address, "-o", "fitted", status=1)
    assert f"no Dask scheduler answers at {address}" in printed


def test_without_dask_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(BadSettings, match=r"pip install .\.\[cluster\]"):
        next(on_cluster([], f"tcp://127.0.0.1:{free_port()}"))

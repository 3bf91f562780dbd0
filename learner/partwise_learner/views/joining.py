"""Joining and dropping labels."""

from collections.abc import Sequence

import numpy as np

from .distances import Rows, distances_among
from .maps import Vector
from .settings import ViewSettings
from .table import ViewTable


def group_by_label(labels: Sequence[str | None]) -> dict[str, list[int]]:
    """Given each owner's new label, or None to drop it, the owners that each label takes over."""
    groups: dict[str, list[int]] = {}
    for owner, label in enumerate(labels):
        if label is not None:
            groups.setdefault(label, []).append(owner)
    return groups


def regroup(table: ViewTable, groups: Sequence[Sequence[int]], settings: ViewSettings) -> ViewTable:
    """The table with one owner for each group of owners, and without those that are in no group.

    A group has all its members' views, as far as `max_views` and `reservoir` leave room.
    """
    owners, kept = np.full(len(table.owners), -1, np.int64), np.zeros(len(table.owners), bool)
    counts = np.zeros((len(groups), 2), np.int64)
    for owner, group in enumerate(groups):
        shelf = np.zeros(0, np.int64)
        for member in group:
            arriving = np.flatnonzero((table.owners == member) & table.kept)
            shelf = _thinned(table.vectors, np.append(shelf, arriving), settings.max_views)
        others = np.setdiff1d(np.flatnonzero(np.isin(table.owners, group)), shelf)
        kept[shelf] = True
        owners[shelf] = owners[_reservoir(table, others, settings)] = owner
        counts[owner] = table.counts[list(group)].sum(axis=0)
        counts[owner, 1] += table.kept[others].sum()
    rows = owners >= 0
    return ViewTable(
        table.vectors[rows], owners[rows], kept[rows], table.thumbnails[kept[table.kept]], counts
    )


def _thinned(vectors: Vector, rows: Rows, room: int) -> Rows:
    """Give up the later of the two closest views until the rest fit."""
    if len(rows) <= room:
        return rows
    gaps = distances_among(vectors, rows, vectors.shape[1])
    gaps[np.triu_indices(len(rows))] = np.inf
    crowded = []
    for _ in range(len(rows) - room):
        crowded.append(later := int(gaps.argmin()) // len(rows))
        gaps[later] = gaps[:, later] = np.inf
    return np.delete(rows, crowded)


def _reservoir(table: ViewTable, rows: Rows, settings: ViewSettings) -> Rows:
    """Those of the rows that fit, each drawn by how many passed-over views it stands for."""
    if len(rows) <= settings.reservoir or not settings.reservoir:
        return rows[: settings.reservoir]
    passed = table.counts[table.owners[rows], 1]
    weights = np.where(table.kept[rows], 1, np.maximum(passed / settings.reservoir, 1))
    rng = np.random.default_rng(settings.seed)
    return rng.choice(rows, settings.reservoir, replace=False, p=weights / weights.sum())

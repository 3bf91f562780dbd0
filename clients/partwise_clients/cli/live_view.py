"""The terminal view of `partwise watch`."""

import contextlib
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from partwise_daemon.wire.errors import NoSuchModel
from partwise_daemon.wire.replies import Verdict
from partwise_learner.status import as_shown
from partwise_learner.wording import tail

from ..client import Client
from ..errors import NoDaemon
from .match_output import VERDICTS
from .snapshot_output import categories_table, contents_table, several_categories, summary
from .terminal import console, table

_REFRESH_SECONDS = 0.25
_RATE_SECONDS = 3.0
_VERDICTS_SHOWN = 4
_TREND_WIDTH = 40
_BARS = "▁▂▃▄▅▆▇█"
_COLOURS = {"converged": "green", "drifting": "red", "no structure": "yellow"}


def show(client: Client, impatient: Client, count: int | None) -> None:
    """Redraw until Ctrl-C, or until `count` snapshots have been shown. `impatient` must not wait long."""
    view = _View(client.model, [row["match_rate"] for row in client.history()])
    view.frozen, terminal = impatient.info().frozen, console()
    with (
        client.subscribe() as snapshots,
        client.verdicts() as verdicts,
        Live(console=terminal, auto_refresh=False) as live,
    ):
        while count is None or view.snapshots < count:
            if (snapshot := snapshots.receive(0)) is not None:
                view.add_snapshot(snapshot)
            if snapshots.connected and (snapshot is None or view.frozen):  # no snapshot tells of freezing
                with contextlib.suppress(NoDaemon, NoSuchModel):
                    view.frozen = impatient.info().frozen
            live.update(view.render(snapshots.connected, terminal), refresh=True)
            deadline = time.monotonic() + _REFRESH_SECONDS
            while (left := deadline - time.monotonic()) > 0 and (verdict := verdicts.receive(left)):
                view.add_verdict(verdict)


class _View:
    def __init__(self, model: str, match_rates: list[float]) -> None:
        self.snapshots = 0
        self.frozen = False
        self._model = model
        self._snapshot: Any = None
        self._trend = deque(match_rates[:-1], maxlen=_TREND_WIDTH)
        self._verdicts: deque[Verdict] = deque(maxlen=_VERDICTS_SHOWN)
        self._arrivals: deque[float] = deque()

    def add_snapshot(self, snapshot: Any) -> None:
        self.snapshots += 1
        self._snapshot = snapshot
        self._trend.append(snapshot.measures()["match_rate"])

    def add_verdict(self, verdict: Verdict) -> None:
        self._verdicts.append(verdict)
        self._arrivals.append(time.monotonic())

    def render(self, connected: bool, terminal: Console) -> RenderableType:
        while self._arrivals and self._arrivals[0] < time.monotonic() - _RATE_SECONDS:
            self._arrivals.popleft()
        rate = f"{len(self._arrivals) / _RATE_SECONDS:,.1f} images a second"
        state = Text(rate) if connected else Text("the daemon is away; waiting for it", "red")
        blocks: list[RenderableType] = [Text.assemble((self._model, "bold"), "  ", state)]
        if self._snapshot is None:
            return Group(*blocks)
        snapshot = as_shown(self._snapshot, self.frozen)
        blocks.append(Text(summary(snapshot), _COLOURS.get(snapshot.status, "")))
        if advice := getattr(snapshot, "advice", None):
            blocks.append(Text(advice, "yellow"))
        if categories := several_categories(snapshot):
            blocks += ["", categories_table(categories)]
        verdicts: list[RenderableType] = (
            ["", _verdicts_table(self._verdicts, bool(categories))] if self._verdicts else []
        )

        def room() -> int:
            return terminal.height - len(terminal.render_lines(Group(*blocks, *verdicts))) - 1

        if snapshot.images and getattr(snapshot, "mean_image", True):
            bars = "".join(_BARS[round(share * (len(_BARS) - 1))] for share in self._trend)
            blocks += ["", Text(f"category {categories[0].id}", "bold")] if categories else []
            blocks.append(Text.assemble("match rate ", (bars, "cyan"), f" {self._trend[-1]:.0%}"))
            # The tables give way to the verdicts. Each takes a gap and a heading besides its rows.
            if 0 < len(scales := getattr(snapshot, "scales", [])) <= room() - 2:
                blocks += ["", _scales_table(scales)]
            if (rows := room() - 2) > 0:
                blocks += ["", contents_table(snapshot, rows)]
        return Group(*blocks, *verdicts)


def _scales_table(scales: list[Any]) -> RenderableType:
    rows = [
        (scale, f"{it.match_rate:.0%}", f"{it.movement:.4f}", f"{it.turnover:.0%}", it.nodes)
        for scale, it in enumerate(scales)
    ]
    return table(["scale", "match rate", "movement", "turnover", "nodes"], rows)


def _verdicts_table(verdicts: Iterable[Verdict], with_category: bool) -> RenderableType:
    rows = [_verdict_row(verdict) for verdict in verdicts]
    columns = [name for name in rows[-1] if with_category or name != "category"]
    return table(columns, ([row[name] for name in columns] for row in rows), left=columns)


def _verdict_row(verdict: Verdict) -> dict[str, Any]:
    match = verdict.match
    if hasattr(match, "typical"):
        word = VERDICTS[match.typical].lower() + (f": {match.reason}" if match.reason else "")
    else:
        word = "unknown" if match.label is None else match.label[:16]
    source = match.source or ""
    return {
        "time": time.strftime("%H:%M:%S", time.localtime(verdict.time)),
        "sender": verdict.sender[:16],
        "source": tail(source, 20),
        "category": getattr(match, "category", None) or "-",
        "score": f"{match.score:.2f}",
        "verdict": word,
    }

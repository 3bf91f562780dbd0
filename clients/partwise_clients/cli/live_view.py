"""The terminal view of `partwise watch`."""

import time
from collections import deque
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from partwise_daemon.wire.replies import Verdict

from ..client import Client
from .snapshot_output import contents_table, summary
from .terminal import console, table

_REFRESH_SECONDS = 0.25
_RATE_SECONDS = 3.0
_VERDICTS_SHOWN = 4
_TREND_WIDTH = 40
_BARS = "▁▂▃▄▅▆▇█"
_COLOURS = {"converged": "green", "drifting": "red", "no structure": "yellow"}


def show(client: Client, count: int | None) -> None:
    """Redraw until Ctrl-C, or until `count` snapshots have been shown."""
    view = _View(client.model, [row["match_rate"] for row in client.history()])
    terminal = console()
    with (
        client.subscribe() as snapshots,
        client.verdicts() as verdicts,
        Live(console=terminal, auto_refresh=False) as live,
    ):
        while count is None or view.snapshots < count:
            if (snapshot := snapshots.receive(0)) is not None:
                view.add_snapshot(snapshot)
            live.update(view.render(snapshots.connected, terminal.height), refresh=True)
            deadline = time.monotonic() + _REFRESH_SECONDS
            while (left := deadline - time.monotonic()) > 0 and (verdict := verdicts.receive(left)):
                view.add_verdict(verdict)


class _View:
    def __init__(self, model: str, match_rates: list[float]) -> None:
        self.snapshots = 0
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

    def render(self, connected: bool, height: int) -> RenderableType:
        while self._arrivals and self._arrivals[0] < time.monotonic() - _RATE_SECONDS:
            self._arrivals.popleft()
        rate = f"{len(self._arrivals) / _RATE_SECONDS:,.1f} images a second"
        state = Text(rate) if connected else Text("the daemon is away; waiting for it", "red")
        blocks: list[RenderableType] = [Text.assemble((self._model, "bold"), "  ", state)]
        snapshot = self._snapshot
        if snapshot is None:
            return Group(*blocks)
        blocks.append(Text(summary(snapshot), _COLOURS.get(snapshot.status, "")))
        if snapshot.images:
            bars = "".join(_BARS[round(share * (len(_BARS) - 1))] for share in self._trend)
            blocks.append(Text.assemble("match rate ", (bars, "cyan"), f" {self._trend[-1]:.0%}"))
            scales = getattr(snapshot, "scales", [])
            if scales:
                blocks += ["", _scales_table(scales)]
            room = height - len(scales) - _VERDICTS_SHOWN - 10
            blocks += ["", contents_table(snapshot, max(room, 3))]
        if self._verdicts:
            columns = ["time", "sender", "score", "verdict", "source"]
            blocks += ["", table(columns, map(_verdict_row, self._verdicts), left=columns)]
        return Group(*blocks)


def _scales_table(scales: list[Any]) -> RenderableType:
    rows = [
        (scale, f"{it.match_rate:.0%}", f"{it.movement:.4f}", f"{it.turnover:.0%}", it.nodes)
        for scale, it in enumerate(scales)
    ]
    return table(["scale", "match rate", "movement", "turnover", "nodes"], rows)


def _verdict_row(verdict: Verdict) -> tuple[str, ...]:
    match = verdict.match
    if hasattr(match, "typical"):
        word = {True: "typical", False: "odd", None: "-"}[match.typical]
    else:
        word = "unknown" if match.label is None else match.label[:16]
    clock = time.strftime("%H:%M:%S", time.localtime(verdict.time))
    source = match.source or ""
    ending = source if len(source) <= 28 else f"…{source[-27:]}"
    return clock, verdict.sender[:16], f"{match.score:.2f}", word, ending

"""One open page: its layout, its two choices (model and time), and keeping it fresh."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

from bokeh.document import Document
from bokeh.models import Column, InlineStyleSheet, Row
from bokeh.models.widgets import Button, Div, Select, Slider

from partwise_learner.views.results import ViewSnapshot

from . import cards
from .curves import Curves
from .markup import box, tag
from .monitor import Monitor

_TICK_MILLISECONDS = 150
_STYLE = files(__package__).joinpath("style.css").read_text("utf-8")
_TEMPLATE = """
{% block postamble %}<style>html, body { height: auto; background: #f1f5f9; }</style>{% endblock %}
"""


class Page:
    """Reads what the monitor last heard. Nothing here talks to the daemon."""

    def __init__(self, monitor: Monitor, document: Document) -> None:
        self._monitor = monitor
        self._at: int | None = None  # None is live
        self._moving_slider = False
        self._drawn: dict[str, tuple[Any, ...]] = {}
        self._style = InlineStyleSheet(css=_STYLE)
        self._curves = Curves()
        self._summary, self._model, self._latest, self._oddest = (self._text() for _ in range(4))

        self._picker = Select(value=monitor.first_model, width=200, align="center")
        self._picker.on_change("value", lambda attr, old, new: self._go_to(None))
        self._slider = Slider(
            start=0, end=1, value=1, title="Images", format="0,0", sizing_mode="stretch_width"
        )
        self._slider.on_change("value", self._slide)
        self._live = Button(label="Back to now", align="center")
        self._live.on_click(lambda: self._go_to(None))

        self._refresh()
        document.title = "Partwise"
        document.template = _TEMPLATE  # type: ignore[assignment]
        document.add_root(self._layout())
        document.add_periodic_callback(self._refresh, _TICK_MILLISECONDS)

    def _text(self, markup: str = "", sizing_mode: Any = "stretch_width") -> Div:
        return Div(
            text=markup, disable_math=True, sizing_mode=sizing_mode, stylesheets=[self._style], margin=0
        )

    def _layout(self) -> Column:
        def group(kind: Any, style: str, *children: Any) -> Any:
            return kind(
                *children, css_classes=[style], stylesheets=[self._style], sizing_mode="stretch_width"
            )

        legend = box("note", "by images learned; shaded green while converged and red while drifting")
        heading = self._text(box("heading", tag("h2", "Convergence"), legend))
        return group(
            Column,
            "page",
            group(Row, "header", self._text(tag("h1", "Partwise"), None), self._picker, self._summary),
            # Above the model, whose height changes with the time, so that the slider stays under the hand.
            group(Column, "card", group(Row, "controls", self._slider, self._live), self._model),
            group(Column, "card", heading, group(Row, "charts", *self._curves.charts)),
            group(Row, "pair", group(Column, "card", self._latest), group(Column, "card", self._oddest)),
        )

    def _slide(self, attr: str, old: float, new: float) -> None:
        if not self._moving_slider:
            self._go_to(None if new >= self._slider.end else max(int(new), 0))

    def _go_to(self, images: int | None) -> None:
        self._at = images
        self._refresh()

    def _refresh(self) -> None:
        monitor, status = self._monitor, self._monitor.status
        models = {model.name: model for model in status.models}
        self._picker.update(options=list(models))
        if self._picker.value not in models:  # it was deleted
            self._picker.value = next(iter(models))
        follower = monitor.follow(self._picker.value)
        scene = follower.scene
        now = scene.snapshot

        notes = ["frozen"] if models[self._picker.value].frozen else []
        if status.rate >= 0.5 and not monitor.problem:
            notes.append(f"daemon at {status.rate:,.0f} images/s")
        self._summary.text = cards.summary(now, notes, monitor.problem or follower.problem)

        if self._at is not None and (now is None or self._at >= now.images):
            self._at = None
        self._live.disabled = self._at is None
        if self._at is None:
            self._follow_with_slider(now.images if now else 0)
            self._draw("model", self._model, cards.model_card, now, False)
            self._curves.mark(None)
        elif past := follower.past(self._at):
            self._draw("model", self._model, cards.model_card, past, True)
            self._curves.mark(past.images)

        kind = "views" if isinstance(now, ViewSnapshot) else "parts"
        if self._changed("curves", kind, scene.history):
            self._curves.show(kind, scene.history)
        self._draw("latest", self._latest, cards.latest_card, scene.latest)
        self._draw("oddest", self._oddest, cards.oddest_card, scene.oddest, kind)

    def _follow_with_slider(self, images: int) -> None:
        """Only a live page moves its slider: one that grew during a drag would slip from the hand."""
        self._moving_slider = True
        self._slider.update(end=max(images, 1), value=images, disabled=not images)
        self._moving_slider = False

    def _draw(self, name: str, target: Div, card: Callable[..., str], *content: Any) -> None:
        if self._changed(name, *content):
            target.text = card(*content)

    def _changed(self, name: str, *content: Any) -> bool:
        changed = self._drawn.get(name) != content
        self._drawn[name] = content
        return changed

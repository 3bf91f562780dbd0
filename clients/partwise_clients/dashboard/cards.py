"""The page's pictures and captions, as markup made from snapshots and verdicts."""

import time
from collections.abc import Sequence

from partwise_daemon.wire.replies import AnySnapshot, Verdict
from partwise_learner.results import LocatedPart, Match, Part, Sighting, Snapshot
from partwise_learner.views.results import KnownObject, ViewMatch, ViewSnapshot

from ..wording import plural
from .markup import Markup, box, png_address, tag
from .monitor import RECENT_IMAGES

_SCALE_COLOURS = ["#f59e0b", "#10b981", "#0ea5e9", "#d946ef", "#f43f5e", "#84cc16"]
_MARK_COLOURS = {"found": "#22c55e", "missing": "#ef4444", "displaced": "#f59e0b", "unexpected": "#d946ef"}
_PARTS_A_SCALE = 12
_PARTS_A_MATCH = 16
_BEST_SCORES = 5


def scale_colour(scale: int) -> str:
    return _SCALE_COLOURS[scale % len(_SCALE_COLOURS)]


def summary(snapshot: AnySnapshot | None, notes: Sequence[str], problem: str | None) -> Markup:
    """The status line, and a warning if the daemon is out of reach."""
    items: list[str] = []
    if snapshot:
        has_parts = isinstance(snapshot, Snapshot)
        size = len(snapshot.parts if isinstance(snapshot, Snapshot) else snapshot.objects)
        facts = [plural(snapshot.images, "image"), plural(size, "part" if has_parts else "object"), *notes]
        items = [box(f"badge {snapshot.status.replace(' ', '-')}", snapshot.status), " · ".join(facts)]
    if problem:
        items.append(tag("div", f"Not live: {problem}. Still trying.", class_="warning", role="alert"))
    return box("summary", *items)


def model_card(snapshot: AnySnapshot | None, past: bool) -> Markup:
    """The parts at each scale, or the contact sheet."""
    if snapshot is None:
        return _card("Model", box("hint", "Loading…"))
    when = f" after {plural(snapshot.images, 'image')}" if past else ""
    if not snapshot.images:
        return _card(f"Model{when}", box("hint", "Nothing learned yet. Send images with partwise feed."))
    if isinstance(snapshot, ViewSnapshot):
        longest = max(len(known.views) for known in snapshot.objects)
        sheet = tag("div", *map(_known_object, snapshot.objects), class_="sheet", style=f"--views: {longest}")
        return _card(f"Kept views{when}", sheet)
    panels = [_scale_panel(snapshot, scale) for scale in range(len(snapshot.scales))]
    return _card(f"Parts at each scale, coarse to fine{when and ','}{when}", box("scales", *panels))


def latest_card(verdict: Verdict | None) -> Markup:
    if verdict is None:
        return _card("Latest image", box("hint", "Waiting for the next image."))
    match = verdict.match
    clock = time.strftime("%H:%M:%S", time.localtime(verdict.time))
    origin = f"{'Learned' if verdict.learned else 'Matched'} at {clock}, from {verdict.sender}"
    details = _part_counts(match) if isinstance(match, Match) else _score_bars(match)
    words = box("words", _judgement(match), box("source", match.source or ""), box("note", origin), details)
    return _card("Latest image", box("latest", _picture(verdict, found=True), words))


def oddest_card(verdicts: Sequence[Verdict], kind: str) -> Markup:
    title = f"Oddest of the last {RECENT_IMAGES} images"
    if not verdicts:
        when = (
            "are matched, or learned after convergence"
            if kind == "views"
            else "come once the model is calibrated"
        )
        return _card(title, box("hint", f"This fills with images that {when}."))
    figures = [
        tag(
            "figure",
            _picture(verdict, found=False),
            _judgement(verdict.match),
            tag(
                "div",
                tag("bdi", verdict.match.source or ""),
                class_="source",
                title=verdict.match.source or "",
            ),
        )
        for verdict in verdicts
    ]
    return _card(title, box("gallery", *figures))


def _card(title: str, content: Markup) -> Markup:
    return tag("section", tag("h2", title), content)


def _known_object(known: KnownObject) -> Markup:
    caption = box(
        "caption",
        tag("div", known.label, class_="label", title=known.label),
        box("note", f"{known.kept:,} kept of {known.seen:,}"),
    )
    pictures = [tag("img", src=png_address(view), alt="") for view in known.views]
    return box("object", caption, box("views", *pictures))


def _scale_panel(snapshot: Snapshot, scale: int) -> Markup:
    parts = [part for part in snapshot.parts if part.scale == scale]
    colour = scale_colour(scale)
    shapes = [
        _ellipse(part, colour, f"part {part.id}: found in {part.frequency:.0%}, salience {part.salience:.2f}")
        for part in parts[:_PARTS_A_SCALE]
    ]
    height, width = snapshot.shape or (1, 1)
    address = png_address(snapshot.mean_image) if snapshot.mean_image else None
    shown = f"best {len(shapes)} of " if len(shapes) < len(parts) else ""
    caption = _key(colour, f"Scale {scale}: {shown}{plural(len(parts), 'part')}")
    return tag("figure", _drawing(address, (0, 0, width, height), shapes), caption)


def _picture(verdict: Verdict, found: bool) -> Markup:
    """The image with what is wrong in it, and with its best parts too if `found`."""
    if verdict.frame is None:
        return box("hint", "A set of points")
    marks = _marks(verdict.match) if isinstance(verdict.match, Match) else {}
    shapes = [
        _ellipse(place, _MARK_COLOURS[mark], mark if place.id is None else f"part {place.id}: {mark}")
        for mark, places in marks.items()
        if found or mark != "found"
        for place in places[:_PARTS_A_MATCH]
    ]
    return _drawing(png_address(verdict.frame.pixels), verdict.frame.box, shapes)


def _marks(match: Match) -> dict[str, Sequence[LocatedPart | Sighting]]:
    return {
        "found": [part for part in match.parts if part.found],
        "missing": [part for part in match.parts if part.id in match.missing],
        "displaced": match.displaced,
        "unexpected": match.unexpected,
    }


def _drawing(address: str | None, area: tuple[float, ...], shapes: Sequence[Markup]) -> Markup:
    """Shapes over a picture. Results name pixel centres, and SVG their corners."""
    x, y, width, height = area[0] - 0.5, area[1] - 0.5, area[2], area[3]
    place = {"x": x, "y": y, "width": width, "height": height}
    picture = tag("image", href=address, preserveAspectRatio="none", **place) if address else ""
    # The inner element clips the shapes to the picture, whatever room the outer one is given.
    area_text = f"{x} {y} {width} {height}"
    return tag("svg", tag("svg", picture, *shapes, viewBox=area_text, **place), viewBox=area_text)


def _ellipse(place: Part | LocatedPart | Sighting, colour: str, tooltip: str) -> Markup:
    ellipse = place.ellipse
    pose = f"translate({place.x:.2f} {place.y:.2f}) rotate({ellipse.angle:.1f})"
    axes = {"rx": f"{ellipse.major:.2f}", "ry": f"{ellipse.minor:.2f}"}
    return tag("ellipse", tag("title", tooltip), transform=pose, color=colour, **axes)


def _judgement(match: Match | ViewMatch) -> Markup:
    if isinstance(match, Match):
        word, odd = (
            {True: "typical", False: "odd", None: "not calibrated"}[match.typical],
            match.typical is False,
        )
    else:
        word, odd = match.label or "unknown", match.label is None
    return box("judgement", box("label odd" if odd else "label", word), box("note", f"{match.score:.2f}"))


def _part_counts(match: Match) -> Markup:
    keys = [_key(_MARK_COLOURS[mark], f"{len(places)} {mark}") for mark, places in _marks(match).items()]
    return box("details", *keys)


def _score_bars(match: ViewMatch) -> Markup:
    rows = [
        box("bar", box("label", label), tag("meter", value=f"{score:.2f}"), box("note", f"{score:.2f}"))
        for label, score in list(match.scores.items())[:_BEST_SCORES]
    ]
    return box("details", *rows, box("note", f"Unknown below {match.threshold:.2f}"))


def _key(colour: str, text: str) -> Markup:
    return box("key", tag("span", style=f"background: {colour}"), text)

"""The page's pictures and captions, as markup made from snapshots and verdicts."""

import time
from collections.abc import Sequence

from partwise_daemon.wire.replies import AnySnapshot, Verdict
from partwise_learner.figures.palette import part_colour
from partwise_learner.results import (
    Box,
    CategorySnapshot,
    LocatedPart,
    Match,
    Part,
    Sighting,
    Snapshot,
    part_label,
)
from partwise_learner.views.results import KnownObject, ViewMatch, ViewSnapshot

from ..wording import plural
from .markup import Markup, box, png_address, tag
from .monitor import RECENT_IMAGES

_SCALE_COLOURS = ["#f59e0b", "#10b981", "#0ea5e9", "#d946ef", "#f43f5e", "#84cc16"]
_MARK_COLOURS = {"found": "#9ca3af", "missing": "#ef4444", "displaced": "#f59e0b", "unexpected": "#d946ef"}
_BOX_COLOUR = "#6366f1"
_PARTS_A_SCALE = 12
_PARTS_A_PICTURE = 16
_BEST_SCORES = 5


def scale_colour(scale: int) -> str:
    return _SCALE_COLOURS[scale % len(_SCALE_COLOURS)]


def summary(snapshot: AnySnapshot | None, notes: Sequence[str], problem: str | None) -> Markup:
    """The status line, with the model's advice, and a warning if the daemon is out of reach."""
    items: list[str] = []
    if snapshot:
        facts = [plural(snapshot.images, "image"), *_contents(snapshot), *notes]
        items = [_badge(snapshot.status), " · ".join(facts)]
    if isinstance(snapshot, Snapshot) and snapshot.advice:
        items.append(tag("div", snapshot.advice, class_="warning", role="status"))
    if problem:
        items.append(tag("div", f"Not live: {problem}. Still trying.", class_="warning", role="alert"))
    return box("summary", *items)


def model_card(snapshot: AnySnapshot | None, past: bool) -> Markup:
    """Each category with its parts, or the contact sheet."""
    if snapshot is None:
        return _card("Model", box("hint", "Loading…"))
    when = f" after {plural(snapshot.images, 'image')}" if past else ""
    if not snapshot.images:
        return _card(f"Model{when}", box("hint", "Nothing learned yet. Send images with partwise feed."))
    if isinstance(snapshot, ViewSnapshot):
        longest = max(len(known.views) for known in snapshot.objects)
        sheet = tag("div", *map(_known_object, snapshot.objects), class_="sheet", style=f"--views: {longest}")
        return _card(f"Kept views{when}", sheet)
    if not snapshot.categories:
        return _card(f"Categories{when}", box("hint", "No kind of object has been found in these images."))
    rows = [_category(category, len(snapshot.scales)) for category in snapshot.categories]
    return _card(f"Categories{when}", box("categories", *rows))


def latest_card(verdict: Verdict | None) -> Markup:
    if verdict is None:
        return _card("Latest image", box("hint", "Waiting for the next image."))
    match = verdict.match
    clock = time.strftime("%H:%M:%S", time.localtime(verdict.time))
    origin = f"{'Learned' if verdict.learned else 'Matched'} at {clock}, from {verdict.sender}"
    details = _part_counts(match) if isinstance(match, Match) else _score_bars(match)
    words = box("words", *_judgement(match), box("source", match.source or ""), box("note", origin), details)
    return _card("Latest image", box("latest", _picture(verdict, found=True), words))


def oddest_card(verdicts: Sequence[Verdict], kind: str) -> Markup:
    title = f"Oddest of the last {RECENT_IMAGES} images"
    if not verdicts:
        when = "are matched, or learned after convergence" if kind == "views" else "get a verdict"
        return _card(title, box("hint", f"This fills with images that {when}."))
    figures = [
        tag(
            "figure",
            _picture(verdict, found=False),
            *_judgement(verdict.match),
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


def _contents(snapshot: AnySnapshot) -> list[str]:
    if isinstance(snapshot, ViewSnapshot):
        return [plural(len(snapshot.objects), "object")]
    count = len(snapshot.categories)
    parts = sum(len(category.parts) for category in snapshot.categories)
    return [f"{count} {'category' if count == 1 else 'categories'}", plural(parts, "part")]


def _badge(status: str) -> Markup:
    return box(f"badge {status.replace(' ', '-')}", status)


def _known_object(known: KnownObject) -> Markup:
    caption = box(
        "caption",
        tag("div", known.label, class_="label", title=known.label),
        box("note", f"{known.kept:,} kept of {known.seen:,}"),
    )
    pictures = [tag("img", src=png_address(view), alt="") for view in known.views]
    return box("object", caption, box("views", *pictures))


def _category(category: CategorySnapshot, scales: int) -> Markup:
    """Its facts, its best parts, and its parts at each scale from coarse to fine."""
    threshold = "No verdicts" if category.threshold is None else f"Threshold {category.threshold:.2f}"
    facts = box(
        "facts",
        tag("h3", f"Category {category.id}"),
        _badge(category.status),
        box("share", f"{category.share:.0%} of the objects"),
        box("note", plural(category.images, "image")),
        box("note", threshold),
    )
    address, area = png_address(category.mean_image), (0, 0, *category.shape[::-1])

    def panel(parts: Sequence[Part], most: int, colour: str, name: str, *others: Markup) -> Markup:
        shown = f"best {most} of " if len(parts) > most else ""
        drawing = _drawing(address, area, [*others, *map(_model_part, parts[:most])])
        return tag("figure", drawing, _key(colour, f"{name}: {shown}{plural(len(parts), 'part')}"))

    wholes = [part for part in category.parts if part.whole]
    panels = [
        panel(wholes or category.parts, _PARTS_A_PICTURE, _BOX_COLOUR, "Object", _rectangle(category.box))
    ]
    for scale in range(scales):
        parts = [part for part in category.parts if part.scale == scale and not part.whole]
        panels.append(panel(parts, _PARTS_A_SCALE, scale_colour(scale), f"Scale {scale}"))
    return box("category", facts, box("scales", *panels))


def _model_part(part: Part) -> Markup:
    figures = f"found in {part.frequency:.0%}, salience {part.salience:.2f}"
    title, colour = tag("title", f"part {part_label(part.id, part.name)}: {figures}"), part_colour(part.id)
    return tag("polygon", title, points=" ".join(f"{x},{y}" for x, y in part.outline), color=colour)


def _picture(verdict: Verdict, found: bool) -> Markup:
    """The image with its object's box and what is wrong in it, and with its best parts too if `found`."""
    if verdict.frame is None:
        return box("hint", "A set of points")
    marks = _marks(verdict.match) if isinstance(verdict.match, Match) else {}
    if wholes := [part for part in marks.get("found", ()) if getattr(part, "whole", False)]:
        marks["found"] = wholes
    names = {part.id: part.name for part in getattr(verdict.match, "parts", ())}
    shapes = [
        _ellipse(
            place,
            part_colour(place.id or 0) if mark == "found" else _MARK_COLOURS[mark],
            mark if place.id is None else f"part {part_label(place.id, names.get(place.id))}: {mark}",
        )
        for mark, places in marks.items()
        if found or mark != "found"
        for place in places[:_PARTS_A_PICTURE]
    ]
    if isinstance(verdict.match, Match) and verdict.match.category is not None:
        shapes.insert(0, _rectangle(verdict.match.box))
    return _drawing(png_address(verdict.frame.pixels), verdict.frame.box, shapes)


def _marks(match: Match) -> dict[str, Sequence[LocatedPart | Sighting]]:
    if match.category is None:  # the nearest category's parts would mark an object that is not there
        return {}
    return {
        "found": [part for part in match.parts if part.found],
        "missing": [part for part in match.parts if part.id in match.missing],
        "displaced": match.displaced,
        "unexpected": match.unexpected,
    }


def _drawing(address: str, area: tuple[float, ...], shapes: Sequence[Markup]) -> Markup:
    """Shapes over a picture. Results name pixel centres, and SVG their corners."""
    x, y, width, height = area[0] - 0.5, area[1] - 0.5, area[2], area[3]
    place = {"x": x, "y": y, "width": width, "height": height}
    picture = tag("image", href=address, preserveAspectRatio="none", **place)
    # The inner element clips the shapes to the picture, whatever room the outer one is given.
    area_text = f"{x} {y} {width} {height}"
    return tag("svg", tag("svg", picture, *shapes, viewBox=area_text, **place), viewBox=area_text)


def _ellipse(place: LocatedPart | Sighting, colour: str, tooltip: str) -> Markup:
    ellipse = place.ellipse
    pose = f"translate({place.x:.2f} {place.y:.2f}) rotate({ellipse.angle:.1f})"
    axes = {"rx": f"{ellipse.major:.2f}", "ry": f"{ellipse.minor:.2f}"}
    return tag("ellipse", tag("title", tooltip), transform=pose, color=colour, **axes)


def _rectangle(place: Box) -> Markup:
    x, y, width, height = (f"{value:.2f}" for value in (place[0] - 0.5, place[1] - 0.5, *place[2:]))
    return tag("rect", x=x, y=y, width=width, height=height, color=_BOX_COLOUR)


def _judgement(match: Match | ViewMatch) -> list[Markup]:
    """The verdict and score; for a part model, also the reason, the category and its threshold."""
    if isinstance(match, Match):
        word, odd = {True: "typical", False: "odd", None: "no verdict"}[match.typical], match.typical is False
        facts = ["no category" if match.category is None else f"category {match.category}"]
        facts += [] if match.threshold is None else [f"threshold {match.threshold:.2f}"]
        grounds = [box("reason", match.reason or ""), *(box("note", fact) for fact in facts)]
    else:
        word, odd, grounds = match.label or "unknown", match.label is None, []
    label = box("label odd" if odd else "label", word)
    return [box("judgement", label, box("note", f"{match.score:.2f}")), *grounds]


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

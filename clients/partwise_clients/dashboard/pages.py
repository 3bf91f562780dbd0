"""What each page asks of the daemon. The answers are its template's variables."""

import math
from collections.abc import Sequence
from typing import Any

from partwise_daemon.wire.errors import AccessDenied
from partwise_daemon.wire.replies import AnySnapshot, HistoryRow, ModelInfo, Verdict
from partwise_learner.results import CategorySnapshot, Match, Snapshot
from partwise_learner.status import as_shown
from partwise_learner.views.results import ViewSnapshot

from ..client import Client
from .address import Address
from .convergence import convergence_charts
from .drawings import usual_look
from .pictures import Shot
from .recent import oddest, recent_id
from .timeline import timeline_charts

REJECTS_A_PAGE = 12

_SAME_MOMENT = 50  # the most rejects of one scene that "newer" steps through


def overview(client: Client, address: Address, model: ModelInfo, recent: Sequence[Verdict]) -> dict[str, Any]:
    now, history = client.snapshot(), client.history()
    counts = client.verdict_counts(**address.filters())
    latest = recent[-1].match if recent else None
    return {
        "now": now,
        "counts": counts,
        "timeline": timeline_charts(counts.spans, address),
        "latest": Shot.of(recent[-1]) if recent else None,
        "latest_category": _category_of(latest, now) if isinstance(latest, Match) else None,
        "oddest": [(recent_id(verdict), Shot.of(verdict)) for verdict in oddest(recent, history)],
        **_rejects(client, address),
        **_past(client, address, model, now, history),
    }


def opened_reject(client: Client, address: Address, model: ModelInfo, id_: int) -> dict[str, Any]:
    verdict, filters = client.odd_verdict(id_), address.filters()
    older = client.odd_verdicts(**filters, before=id_, limit=1).verdicts
    filters["since"] = max(verdict.time, filters["since"] or 0)
    later = client.odd_verdicts(**filters, limit=0).total
    near = client.odd_verdicts(**filters, offset=max(later - _SAME_MOMENT, 0), limit=_SAME_MOMENT).verdicts
    return opened(client, model, Shot.of(verdict)) | {
        "older": older[0].id if older else None,
        "newer": min((other.id for other in near if other.id > id_), default=None),
    }


def opened(client: Client, model: ModelInfo, shot: Shot) -> dict[str, Any]:
    """An image, beside the usual look of its category or the kept views of its likeliest label."""
    now, match = client.snapshot(), shot.match
    variables = {"now": now, "shot": shot, "older": None, "newer": None, "category": None, "known": None}
    if isinstance(match, Match):
        # A category's frame may change as it learns, and the pose is in the frame of its time.
        then = client.snapshot(at=max(match.images, model.first_image))
        category = _category_of(match, then) or _category_of(match, now)
        return variables | {"category": category, "usual": category and usual_look(category, shot)}
    objects = now.objects if isinstance(now, ViewSnapshot) else []
    likeliest = next(iter(match.scores), None)
    return variables | {"known": next((known for known in objects if known.label == likeliest), None)}


def _category_of(match: Match, snapshot: AnySnapshot) -> CategorySnapshot | None:
    """A match of no category has the parts of the nearest."""
    categories = snapshot.categories if isinstance(snapshot, Snapshot) else []
    if match.category is not None:
        return next((category for category in categories if category.id == match.category), None)
    ids = {part.id for part in match.parts}
    return max(categories, key=lambda each: sum(part.id in ids for part in each.parts), default=None)


def _rejects(client: Client, address: Address) -> dict[str, Any]:
    """`newest` holds the list still at the first page's newest reject, so that new ones do not shift it."""
    filters = address.filters()
    if address.newest is not None:
        filters["until"] = min(math.nextafter(address.newest, math.inf), filters["until"] or math.inf)
    try:
        pages = max(math.ceil(client.odd_verdicts(**filters, limit=0).total / REJECTS_A_PAGE), 1)
    except AccessDenied as refusal:
        return {"refusal": str(refusal)}
    page = min(address.page, pages)
    rejects = client.odd_verdicts(**filters, offset=(page - 1) * REJECTS_A_PAGE, limit=REJECTS_A_PAGE)
    newest = address.newest or max((each.time for each in rejects.verdicts if page == 1), default=None)
    return {"refusal": None, "rejects": rejects, "page": page, "pages": pages, "newest": newest}


def _past(
    client: Client, address: Address, model: ModelInfo, now: AnySnapshot, history: Sequence[HistoryRow]
) -> dict[str, Any]:
    """The snapshot on show, and the slider: a stop for each kept snapshot, and one more for now."""
    stops = [int(row["images"]) for row in history if row["images"] < now.images]
    shown = now
    if address.at is not None and address.at < now.images:
        shown = client.snapshot(at=max(address.at, model.first_image))
    at = shown.images if shown.images < now.images else None
    return {
        "shown": as_shown(shown, model.frozen and at is None),
        "past": at is not None,
        "stops": stops,
        "stop": sum(images < shown.images for images in stops),
        "curves": convergence_charts(history, at),
    }

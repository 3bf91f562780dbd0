"""`partwise compare`: what changed between two points in a model's past."""

import argparse
from typing import TYPE_CHECKING, Any

from ..options import add_client_options, count, open_client
from ..snapshot_output import print_advice
from ..terminal import console, print_json, table

if TYPE_CHECKING:
    from partwise_learner.model.compare import Comparison


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "compare",
        help="list the parts gained, lost and moved between two snapshots",
        description="List the parts gained, lost and moved between two snapshots of a model.",
    )
    parser.add_argument("before", type=count, metavar="FROM", help="an image count, as for `model --at`")
    parser.add_argument("after", type=count, nargs="?", metavar="TO", help="another (default: now)")
    parser.add_argument("--json", action="store_true", help="print the comparison as JSON")
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    from partwise_learner.model.compare import compare

    with open_client(args) as client:
        before, after = client.snapshot(at=args.before), client.snapshot(at=args.after)
    changes = compare(before, after)
    if args.json:
        print_json(changes)
        return 0
    print(
        f"From image {changes.before} to image {changes.after}: {len(changes.gained)} gained, "
        f"{len(changes.lost)} lost, {len(changes.moved)} moved, {len(changes.steady)} steady"
    )
    print_advice(after)
    if len(changes.categories) > 1:
        _print_categories(changes)
    _print_parts(changes)
    return 0


def _print_categories(changes: "Comparison") -> None:
    def state(share: float | None, status: str | None) -> str:
        return "-" if share is None else f"{share:.0%}, {status}"

    rows = [
        (it.id, state(it.share_before, it.status_before), state(it.share_after, it.status_after))
        for it in changes.categories
    ]
    console().print(table(["category", "before", "after"], rows, left=["before", "after"]), "")


def _print_parts(changes: "Comparison") -> None:
    listed = [
        *(("gained", part, "") for part in changes.gained),
        *(("lost", part, "") for part in changes.lost),
        *(("moved", move.part, f"{move.dx:+.1f}, {move.dy:+.1f}") for move in changes.moved),
    ]
    columns = ["change", "id", "scale", "x", "y", "salience", "by"]
    rows: list[list[Any]] = [
        [change, part.id, part.scale, f"{part.x:.1f}", f"{part.y:.1f}", f"{part.salience:.2f}", shift]
        for change, part, shift in listed
    ]
    if len(changes.categories) > 1:
        owners = {id_: category.id for category in changes.categories for id_ in category.parts}
        columns.insert(1, "category")
        for row in rows:
            row.insert(1, owners[row[1]])
    if rows:
        console().print(table(columns, rows, left=["change"]))

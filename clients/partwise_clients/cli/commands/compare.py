"""`partwise compare`: what changed between two points in a model's past."""

import argparse
from typing import Any

from ..options import add_client_options, count, open_client
from ..terminal import console, print_json, table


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
        changes = compare(client.snapshot(at=args.before), client.snapshot(at=args.after))
    if args.json:
        print_json(changes)
        return 0
    print(
        f"From image {changes.before} to image {changes.after}: {len(changes.gained)} gained, "
        f"{len(changes.lost)} lost, {len(changes.moved)} moved, {len(changes.steady)} steady"
    )
    listed = [
        *(("gained", part, "") for part in changes.gained),
        *(("lost", part, "") for part in changes.lost),
        *(("moved", move.part, f"{move.dx:+.1f}, {move.dy:+.1f}") for move in changes.moved),
    ]
    rows = [
        (change, part.id, part.scale, f"{part.x:.1f}", f"{part.y:.1f}", f"{part.salience:.2f}", shift)
        for change, part, shift in listed
    ]
    if rows:
        console().print(table(["change", "id", "scale", "x", "y", "salience", "by"], rows, left=["change"]))
    return 0

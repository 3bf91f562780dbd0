"""`partwise history`: how learning has gone."""

import argparse
import csv
import sys
from typing import Any

from ..options import add_client_options, open_client
from ..plot_file import check_plot, save_figure
from ..snapshot_output import print_advice
from ..terminal import console, print_json, table

_TABLE_ROWS = 30


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "history",
        help="show how learning has gone",
        description=f"Show convergence over time: at most {_TABLE_ROWS} rows, or all as CSV or JSON.",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--csv", action="store_true", help="print every row and scale as CSV")
    formats.add_argument("--json", action="store_true", help="print every row and scale as JSON")
    parser.add_argument("--plot", metavar="FILE", help="also draw the curves, as PNG, SVG or PDF")
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    check_plot(args.plot)
    with open_client(args) as client:
        rows, snapshot = client.history(), client.snapshot()
    if args.json:
        print_json(rows)
    elif args.csv:
        columns = list(dict.fromkeys(name for row in rows for name in row))
        writer = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    else:
        _print_table(rows)
        print_advice(snapshot)
    if args.plot:
        from partwise_learner.figures.history import draw_history

        save_figure(draw_history(rows), args.plot)
    return 0


def _print_table(rows: list[dict[str, Any]]) -> None:
    # Single scales are left out, and categories are listed instead of counted.
    columns = [name for name in rows[-1] if not name[-1].isdigit() and name != "categories"]
    last = len(rows) - 1
    chosen = sorted({round(step * last / (_TABLE_ROWS - 1)) for step in range(_TABLE_ROWS)})
    cells = [[_cell(rows[index].get(name, "")) for name in columns] for index in chosen]
    shares = [_shares(rows[index]) for index in chosen]
    if len({id_ for each in shares for id_ in each}) > 1:
        columns.append("categories")
        for row, each in zip(cells, shares, strict=True):
            row.append(", ".join(f"{id_}: {share:.0%}" for id_, share in each.items()))
    console().print(table([name.replace("_", " ") for name in columns], cells, left=["categories"]))


def _shares(row: dict[str, Any]) -> dict[str, float]:
    """By category id, the leading one first."""
    return {name.removeprefix("share_"): row[name] for name in row if name.startswith("share_")}


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else value

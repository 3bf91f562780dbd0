"""`partwise verdicts`: what the daemon's record holds."""

import argparse
import contextlib
import csv
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from partwise_daemon.wire.errors import NoSuchVerdict
from partwise_daemon.wire.limits import MAX_PAGE, MAX_SPANS
from partwise_daemon.wire.paths import expanded
from partwise_learner.errors import BadSettings
from partwise_learner.wording import plural

from ...wording import clock
from .. import times
from ..match_output import CsvWriter, describe
from ..match_pictures import Pictures
from ..options import add_client_options, count, open_client
from ..progress import warn
from ..terminal import console, print_json, printable, table

if TYPE_CHECKING:
    from partwise_daemon.wire.replies import OddVerdict, Span, VerdictCounts

    from ...client import Client

_TABLE_ROWS = 30
_LINES = 50
_TEXTS = ("source", "sender", "reason")
_FACTS = ("time", "id", "sender", "learned")  # of a verdict, beside its match


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "verdicts",
        help="show the counts of past verdicts, or list the odd ones and save their pictures",
        description="Show a model's verdicts counted over time or, with --odd, each odd one that is kept. "
        "A TIME is a while ago (90s, 15m, 2h, 7d), a time of today (06:30) or a date (2027-01-31T06:30).",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print a line of JSON for each")
    formats.add_argument("--csv", action="store_true", help="print a row for each")
    parser.add_argument("--since", type=times.moment, metavar="TIME", help="only from this time on")
    parser.add_argument("--until", type=times.moment, metavar="TIME", help="only before this time")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--learned", action="store_const", const=True, help="only images that were learned")
    kinds.add_argument(
        "--matched", action="store_const", const=False, dest="learned", help="only those that were matched"
    )
    odd = parser.add_argument_group("odd verdicts", "Newest first. Each of these implies --odd.")
    odd.add_argument("--odd", action="store_true", help="list the odd verdicts")
    for field in _TEXTS:
        odd.add_argument(f"--{field}", metavar="TEXT", help=f"only those whose {field} contains this")
    odd.add_argument(
        "--limit",
        type=count,
        metavar="N",
        help=f"at most so many (default: {_LINES}, or all with --json, --csv or --pictures)",
    )
    odd.add_argument(
        "--before", type=count, metavar="ID", help="only older ones than this, for the next page"
    )
    odd.add_argument(
        "--pictures", type=Path, metavar="DIR", help="also save their pictures into a new folder"
    )
    odd.add_argument("--heat", action="store_true", help="with --pictures, draw each one's heat and flaws")
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.heat and not args.pictures:
        raise BadSettings("--heat needs --pictures")
    if None not in (args.since, args.until) and args.since >= args.until:
        raise BadSettings("--since must be earlier than --until")
    pictures = Pictures(expanded(args.pictures)) if args.pictures else None
    wanted = {name: getattr(args, name) for name in ("since", "until", "learned")}
    with open_client(args) as client:
        status = client.status()
        if not status.record_limit:
            raise BadSettings("the daemon keeps no record, since it was started with --record-limit 0")
        if status.storage_error:
            warn(f"Verdicts may be missing: {status.storage_error}")
        if args.odd or any(
            getattr(args, name) is not None for name in (*_TEXTS, "limit", "before", "pictures")
        ):
            _list_odd(client, wanted | {name: getattr(args, name) for name in _TEXTS}, pictures, args)
        else:
            spans = MAX_SPANS if args.json or args.csv else _TABLE_ROWS
            _print_counts(client.verdict_counts(**wanted, spans=spans), args)
    return 0


def _print_counts(counts: "VerdictCounts", args: argparse.Namespace) -> None:
    from partwise_daemon.wire.replies import Span

    if args.json:
        for span in counts.spans:
            print_json({"time": span.start, **_figures(span)})
    elif args.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["time", *_figures(Span(0, 1, 0, 0, 0, 0))])
        writer.writerows([times.for_programs(span.start), *_figures(span).values()] for span in counts.spans)
    elif counts.spans:
        columns = ["from", "for", "typical", "odd", "no verdict", "odd rate", "mean score", "threshold"]
        console().print(table(columns, map(_cells, counts.spans), left=["from"]))
        rate = "" if counts.odd_rate is None else f" ({counts.odd_rate:.1%})"
        totals = f"{counts.typical:,} typical, {counts.odd:,} odd{rate}, {counts.unjudged:,} with no verdict."
        print(totals + " --odd lists the odd ones." * bool(counts.odd))
    else:
        print("No verdicts.")


def _figures(span: "Span") -> dict[str, Any]:
    figures = msgspec.structs.asdict(span) | {"odd_rate": span.odd_rate}
    del figures["start"]
    return figures


def _cells(span: "Span") -> list[str]:
    figures = (span.odd_rate, ".1%"), (span.mean, ".3f"), (span.threshold, ".3f")
    return [
        *(clock(span.start), times.duration(span.seconds)),
        *(f"{number:,}" for number in (span.typical, span.odd, span.unjudged)),
        *("" if value is None else format(value, style) for value, style in figures),
    ]


def _list_odd(
    client: "Client", wanted: dict[str, Any], pictures: Pictures | None, args: argparse.Namespace
) -> None:
    limit = (
        args.limit if args.limit is not None else sys.maxsize if args.json or args.csv or pictures else _LINES
    )
    write: Callable[[OddVerdict], None] = (
        _csv_writer(client.snapshot()) if args.csv else _print_json if args.json else _print_line
    )
    shown, total, following = 0, 0, None
    for page in _pages(client, wanted, args.before, limit):
        shown, total, following = shown + len(page.verdicts), total or page.total, page.next
        for verdict in page.verdicts:
            write(verdict)
            if pictures:
                with contextlib.suppress(NoSuchVerdict):  # it has just made room for another
                    pictures.add_kept(client.odd_verdict(verdict.id), heat=args.heat)
    more = f" For older ones, add --before {following}." if following else ""
    warn(f"Listed {shown:,} of {plural(total, 'odd verdict')} in the record.{more}")
    if pictures:
        warn(f"Wrote {plural(pictures.count, 'picture')} to {pictures.folder}")


def _pages(client: "Client", wanted: dict[str, Any], before: int | None, limit: int) -> Iterator[Any]:
    while True:
        yield (page := client.odd_verdicts(**wanted, before=before, limit=min(limit, MAX_PAGE)))
        before, limit = page.next, limit - len(page.verdicts)
        if not (before and limit):
            return


def _facts(verdict: "OddVerdict") -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in _FACTS}


def _print_json(verdict: "OddVerdict") -> None:
    print_json(verdict.match.to_dict() | _facts(verdict))


def _csv_writer(snapshot: Any) -> Callable[["OddVerdict"], None]:
    writer = CsvWriter(snapshot, _FACTS[1:])
    return lambda verdict: writer.write(verdict.match, **_facts(verdict))


def _print_line(verdict: "OddVerdict") -> None:
    way = ("learned" if verdict.learned else "matched") + (f" for {verdict.sender}" if verdict.sender else "")
    source, when = verdict.match.source or "an image", clock(verdict.time)
    print(printable(f"{verdict.id}  {when}  {source}: {describe(verdict.match)}; {way}"))

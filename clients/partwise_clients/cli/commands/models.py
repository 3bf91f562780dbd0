"""`partwise models`: manage the daemon's named models."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadModel, PartwiseError
from partwise_learner.wording import plural

from ..model_file import check_model_path
from ..model_list import print_models
from ..options import add_client_options, open_client
from ..settings_options import add_kind_option, add_settings_options, read_settings
from ..terminal import print_json, printable

if TYPE_CHECKING:
    from ...client import Client


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "models",
        help="create, list, freeze, set, relabel, export, import or delete models",
        description="Manage the daemon's named models. With no action, list them.",
    )
    add_client_options(parser, model=False)
    parser.set_defaults(action=_list, json=False)
    actions = parser.add_subparsers(metavar="ACTION")

    def add(name: str, action: Any, summary: str, named: bool = True) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        command.set_defaults(action=action)
        if named:
            command.add_argument("model", metavar="NAME")
        add_client_options(command, model=False, inherit=True)
        return command

    listing = add("list", _list, "list the models", named=False)
    listing.add_argument("--json", action="store_true", help="print them as JSON, with their settings")
    creating = add("create", _create, "make a model, or check an existing one's settings")
    add_kind_option(creating)
    add_settings_options(creating)
    add("freeze", _freeze, "let a model only match")
    add("unfreeze", _unfreeze, "let a frozen model learn again")
    setting = add("set", _set, "move a part model's thresholds at once, even if it is frozen")
    setting.add_argument(
        "--false-alarm-rate",
        type=float,
        required=True,
        metavar="R",
        help="the share of good items that may be called odd, such as 0.01",
    )
    renaming = add("rename-label", _rename_label, "rename a views model's label, or join it to another")
    renaming.add_argument("old", metavar="OLD")
    renaming.add_argument("new", metavar="NEW")
    forgetting = add("forget-label", _forget_label, "delete a views model's label, with its views")
    forgetting.add_argument("label", metavar="LABEL")
    exporting = add("export", _export, "write a model to a file")
    exporting.add_argument("file", type=Path, metavar="FILE")
    exporting.add_argument("--replace", action="store_true", help="overwrite the file if it exists")
    importing = add("import", _import, "store a model file in the daemon")
    importing.add_argument("file", type=Path, metavar="FILE")
    importing.add_argument("--replace", action="store_true", help="overwrite the model and its history")
    deleting = add("delete", _delete, "delete a model and its history")
    deleting.add_argument("--yes", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> int:
    with open_client(args) as client:
        args.action(client, args)
    return 0


def _list(client: "Client", args: argparse.Namespace) -> None:
    (print_json if args.json else print_models)(client.models())


def _create(client: "Client", args: argparse.Namespace) -> None:
    print_models([client.create(args.kind, **read_settings(args))])


def _freeze(client: "Client", args: argparse.Namespace) -> None:
    print_models([client.freeze()])


def _unfreeze(client: "Client", args: argparse.Namespace) -> None:
    print_models([client.unfreeze()])


def _set(client: "Client", args: argparse.Namespace) -> None:
    before = client.info().settings
    rate = client.set_false_alarm_rate(args.false_alarm_rate).settings["false_alarm_rate"]
    print(f"Set the false-alarm rate of {client.model} to {rate:g}, from {before['false_alarm_rate']:g}")


def _rename_label(client: "Client", args: argparse.Namespace) -> None:
    client.rename_label(args.old, args.new)
    print(printable(f"Renamed {args.old!r} to {args.new!r} in {client.model}"))


def _forget_label(client: "Client", args: argparse.Namespace) -> None:
    client.forget_label(args.label)
    print(printable(f"Forgot {args.label!r} in {client.model}"))


def _export(client: "Client", args: argparse.Namespace) -> None:
    from partwise_learner.storage import write_atomically

    check_model_path(args.file, args.replace)
    write_atomically(args.file, client.export())
    print(f"Wrote {printable(str(args.file))}")


def _import(client: "Client", args: argparse.Namespace) -> None:
    from partwise_learner.storage import read_limited

    try:
        print_models([client.import_model(read_limited(args.file), replace=args.replace)])
    except BadModel as error:
        raise BadModel(f"{args.file}: {error}") from None


def _delete(client: "Client", args: argparse.Namespace) -> None:
    what = f"{client.model}, with {plural(client.info().images, 'image')} learned"
    if not args.yes:
        if not sys.stdin.isatty():
            raise PartwiseError(f"add --yes to delete {what}")
        print(f"Delete {what}, and its history? Type its name to confirm: ", end="", flush=True)
        if sys.stdin.readline().strip() != client.model:
            raise PartwiseError("nothing was deleted")
    client.delete(confirm=True)
    print(f"Deleted {what}")

"""What keeps a resent request from being learned twice: clients' sequence numbers and feeds' positions."""

import contextlib
import time

from partwise_learner.errors import BadInput, PartwiseError

from ..wire.errors import Conflict, Known, OutOfOrder, Skipped, StorageError, code_of, error_from
from ..wire.limits import CLIENT_IDLE_SECONDS, MAX_CLIENTS, MAX_FEEDS, WINDOW
from ..wire.protocol import Learn
from ..wire.replies import Feed
from .database import Database

ByClient = dict[str, dict[int, tuple[str, str]]]  # client, number: code, message

_REFUSALS_KEPT = 4 * WINDOW  # a client's; older ones cannot be in flight


class PendingNumbers:
    """The numbers used up by requests that will be committed together. Dropping it undoes them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last: dict[str, int] = {}
        self._positions: dict[tuple[str, str], int] = {}

    def is_resent(self, request: Learn) -> bool:
        """Whether the request's number is used up already. Raises `OutOfOrder` at a gap."""
        if request.serial is None:
            return False
        client, number = request.serial
        last = self._last.get(client)
        if last is None:
            rows = self._database.run("SELECT last FROM clients WHERE id = ?", client)
            last = rows[0][0] if rows else 0
        if number > last + 1:
            raise OutOfOrder(f"expected this client's number {last + 1}, not {number}")
        return number <= last

    def is_fed(self, request: Learn) -> bool:
        """Whether the request's feed is past it, as when two feeders read one source."""
        if request.feed is None:
            return False
        name, position = request.feed
        reached = self._positions.get((request.model, name))
        if reached is None:
            reached = _stored_feed(self._database, request.model, name).position
        return position <= reached

    def use(self, request: Learn, *, advance_feed: bool = True) -> None:
        if request.serial:
            self._last[request.serial[0]] = request.serial[1]
        if request.feed and advance_feed:
            self._positions[request.model, request.feed[0]] = request.feed[1]

    @property
    def empty(self) -> bool:
        return not (self._last or self._positions)

    def write(self) -> None:
        """Call within the transaction."""
        now = time.time()
        clients = [(client, last, now) for client, last in self._last.items()]
        self._database.run_many("INSERT OR REPLACE INTO clients VALUES (?, ?, ?)", clients)
        feeds = [(position, now, *feed) for feed, position in self._positions.items()]
        self._database.run_many("UPDATE feeds SET position = ?, used = ? WHERE model = ? AND name = ?", feeds)


class Refusals:
    """Why recent numbered requests were refused, so that a resent one is refused again, not acknowledged.

    One that arises in learning is on the disk by the next checkpoint; until then, a replay finds it again.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_client: ByClient = {}
        self._unsaved: set[str] = set()
        for client, number, code, message in database.run("SELECT * FROM refusals ORDER BY number"):
            self._by_client.setdefault(client, {})[number] = code, message

    def add(self, request: Learn, error: PartwiseError) -> None:
        if request.serial:
            client, number = request.serial
            refusals = self._by_client.setdefault(client, {})
            refusals[number] = code_of(error), str(error)
            if len(refusals) > _REFUSALS_KEPT:
                del refusals[min(refusals)]
            self._unsaved.add(client)

    def withdraw(self, request: Learn) -> None:
        """Undo `add`, for a request whose number was not used up after all."""
        if request.serial:
            self._by_client.get(request.serial[0], {}).pop(request.serial[1], None)

    def find(self, request: Learn, offset: int = 0) -> PartwiseError | None:
        if request.serial and (refusals := self._by_client.get(request.serial[0])):
            refusal = refusals.get(request.serial[1] + offset)
            return error_from(*refusal) if refusal else None
        return None

    def check_chain(self, request: Learn) -> None:
        before = self.find(request, -1) if request.chained else None
        if isinstance(before, BadInput) and not isinstance(before, Known):
            raise Skipped("not learned, because the image before it was refused")

    def unsaved(self) -> ByClient:
        """A copy of what the disk lacks, for `write` within a transaction and `saved` after it."""
        return {client: dict(self._by_client.get(client, {})) for client in self._unsaved}

    def write(self, changes: ByClient) -> None:
        for client, refusals in changes.items():
            self._database.run("DELETE FROM refusals WHERE client = ?", client)
            rows = [(client, number, *why) for number, why in refusals.items()]
            self._database.run_many("INSERT INTO refusals VALUES (?, ?, ?, ?)", rows)

    def saved(self, changes: ByClient) -> None:
        self._unsaved -= {client for client in changes if changes[client] == self._by_client.get(client, {})}

    def expire_clients(self) -> None:
        """Forget clients that have long been idle, and the longest idle beyond the limit."""
        run, changes = self._database.run, self.unsaved()
        with self._database.transaction():
            self.write(changes)
            run("DELETE FROM clients WHERE seen < ?", time.time() - CLIENT_IDLE_SECONDS)
            surplus = "SELECT id FROM clients ORDER BY seen DESC LIMIT -1 OFFSET ?"
            run(f"DELETE FROM clients WHERE id IN ({surplus})", MAX_CLIENTS)
            run("DELETE FROM refusals WHERE client NOT IN (SELECT id FROM clients)")
        self.saved(changes)
        remaining = {client for (client,) in run("SELECT DISTINCT client FROM refusals")}
        self._by_client = {client: why for client, why in self._by_client.items() if client in remaining}


def open_feed(database: Database, model: str, name: str, again: bool) -> Feed:
    """Start or find a feed. Past the limit, a new one takes the place of the one longest unused."""
    run, now = database.run, time.time()
    if not again and run("SELECT 1 FROM feeds WHERE model = ? AND name = ?", model, name):
        with contextlib.suppress(StorageError):  # a full disk must not hide how far a feed has got
            run("UPDATE feeds SET used = ? WHERE model = ? AND name = ?", now, model, name)
    else:
        surplus = "SELECT rowid FROM feeds WHERE model = ? AND name != ? ORDER BY used DESC LIMIT -1 OFFSET ?"
        with database.transaction():
            run("INSERT OR REPLACE INTO feeds VALUES (?, ?, 0, FALSE, ?)", model, name, now)
            run(f"DELETE FROM feeds WHERE rowid IN ({surplus})", model, name, MAX_FEEDS - 1)
    return _stored_feed(database, model, name)


def finish_feed(database: Database, model: str, name: str) -> None:
    _stored_feed(database, model, name)
    database.run("UPDATE feeds SET finished = TRUE WHERE model = ? AND name = ?", model, name)


def all_feeds(database: Database, model: str) -> list[Feed]:
    rows = database.run("SELECT name, position, finished FROM feeds WHERE model = ? ORDER BY name", model)
    return [Feed(name, position, bool(finished)) for name, position, finished in rows]


def _stored_feed(database: Database, model: str, name: str) -> Feed:
    rows = database.run("SELECT position, finished FROM feeds WHERE model = ? AND name = ?", model, name)
    if not rows:
        raise Conflict(f"this feed is not open on the model {model!r}; was the model deleted or replaced?")
    return Feed(name, rows[0][0], bool(rows[0][1]))

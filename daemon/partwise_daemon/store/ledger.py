"""What keeps a resent request from being learned twice: clients' sequence numbers and feeds' positions."""

import time

from ..wire.errors import OutOfOrder
from ..wire.protocol import Learn
from .database import Database
from .feeds import stored_feed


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
            reached = stored_feed(self._database, request.model, name).position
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

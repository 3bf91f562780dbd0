"""Clients' recent refusals, and forgetting idle clients."""

import time

from partwise_learner.errors import BadInput, PartwiseError

from ..wire.errors import Known, Skipped, code_of, error_from
from ..wire.limits import CLIENT_IDLE_SECONDS, MAX_CLIENTS, WINDOW
from ..wire.protocol import Learn
from .database import Database

ByClient = dict[str, dict[int, tuple[str, str]]]  # client, number: code, message

_REFUSALS_KEPT = 4 * WINDOW  # a client's; older ones cannot be in flight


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

"""All that a tab shows is chosen by its address, so reloading, reconnecting and sharing keep it."""

import time
from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import msgspec

from partwise_daemon.wire.protocol import check_model_name
from partwise_learner.errors import BadInput, PartwiseError

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Second = Annotated[int, msgspec.Meta(ge=0, lt=2**34)]
Time = Annotated[float, msgspec.Meta(ge=0, lt=2**34)]

PERIODS = {"hour": 3600, "day": 86_400, "week": 7 * 86_400}


class Address(msgspec.Struct, frozen=True, omit_defaults=True):
    """docs/dashboard.md says what each field means. Times are seconds since 1970."""

    model: str
    at: Count | None = None
    last: Literal["hour", "day", "week"] | None = None
    since: Second | None = None
    until: Second | None = None
    only: Literal["learned", "matched"] | None = None
    page: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] = 1
    newest: Time | None = None
    reject: Count | None = None
    recent: Count | None = None

    @classmethod
    def read(cls, query: Mapping[str, str]) -> "Address":
        try:
            address = msgspec.convert(query, cls, strict=False)
            check_model_name(address.model)
        except (msgspec.ValidationError, PartwiseError) as error:
            raise BadInput(f"this address cannot be read: {error}") from None
        return address

    def link(self, **changes: Any) -> str:
        """To this address with some fields changed."""
        return "?" + urlencode(msgspec.to_builtins(msgspec.structs.replace(self, **changes)))

    def link_to_verdicts(self, **changes: Any) -> str:
        """To the first page of another choice of verdicts."""
        return self.link(page=1, newest=None, **changes)

    def link_to_period(
        self, last: str | None = None, since: int | None = None, until: int | None = None
    ) -> str:
        return self.link_to_verdicts(last=last, since=since, until=until)

    def filters(self) -> dict[str, Any]:
        """The verdicts chosen, as arguments for the client."""
        since = int(time.time()) - PERIODS[self.last] if self.last else self.since
        return {"since": since, "until": self.until, "learned": self.only and self.only == "learned"}

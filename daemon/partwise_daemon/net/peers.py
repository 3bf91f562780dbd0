"""Whose a TCP socket of this machine is. Linux lists them all, with their users; other systems list none."""

import ipaddress
import os
import sys
from pathlib import Path

Place = tuple[str, int]  # an IP address and a port

NOWHERE = "0.0.0.0", 0  # what a listener is connected to

# Each table, and the bytes that it leaves out of an IPv6 address. An IPv4 peer may be in either.
_MAPPED = bytes(10) + b"\xff\xff"
_TABLES = {Path("/proc/net/tcp"): _MAPPED, Path("/proc/net/tcp6"): b""}


def is_ours(local: Place, remote: Place) -> bool:
    """Whether the system says that the socket at `local`, connected to `remote`, is our own user's."""
    for table, prefix in _TABLES.items():
        if os.access(table, os.R_OK):
            ends = [_spelled(place, prefix) for place in (local, remote)]
            with table.open() as lines:
                for row in map(str.split, lines):
                    if row[1:3] == ends and row[9] != "0":  # a closed one has no inode, and passes for root's
                        return int(row[7]) == os.geteuid()
    return False


def _spelled(place: Place, prefix: bytes) -> str:
    address = ipaddress.ip_address(place[0])
    packed = (address.packed if address.version == 6 else _MAPPED + address.packed).removeprefix(prefix)
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{place[1]:04X}"

"""Which addresses may connect to a socket that has no keys."""

import ipaddress
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

import zmq

from partwise_learner.errors import BadSettings

from ..wire.endpoints import Endpoint

_MAPPED = IPv6Network("::ffff:0:0/96")  # where an IPv6 socket sees its IPv4 peers


def admit_only(listener: zmq.Socket, endpoint: Endpoint, allow: Sequence[str]) -> None:
    """Call before binding. With no addresses, the endpoint must be out of other machines' reach."""
    if not allow and not endpoint.local:
        raise BadSettings(
            f"other machines could reach {endpoint}, and imagezmq has no keys: "
            "name the cameras' addresses with --imagezmq-allow"
        )
    listener.ipv6 = endpoint.ipv6  # ZeroMQ reads each filter in the socket's family
    for address in allow:
        listener.setsockopt_string(zmq.TCP_ACCEPT_FILTER, str(_as_seen_at(endpoint, address)))


def _as_seen_at(endpoint: Endpoint, address: str) -> IPv4Network | IPv6Network:
    """The network in the endpoint's family. ZeroMQ would map an IPv4 address, but not its prefix length."""
    try:
        given = ipaddress.ip_network(address.strip())
    except ValueError as error:
        raise BadSettings(f"an allowed address is such as 10.0.0.7 or 10.0.0.0/24, but {error}") from None
    if "%" in address:
        raise BadSettings(
            f"an address is allowed on every interface or on none; leave the % out of {address}"
        )
    network = given
    if isinstance(network, IPv4Network):
        network = IPv6Network((int(_MAPPED[int(network[0])]), _MAPPED.prefixlen + network.prefixlen))
    if network.supernet_of(_MAPPED):
        raise BadSettings(f"{address} would allow everyone with an IPv4 address")
    if endpoint.ipv6:
        return network
    if endpoint.port is None or not network.subnet_of(_MAPPED):
        raise BadSettings(f"{given} cannot connect to {endpoint}")
    return IPv4Network((network[0].ipv4_mapped, network.prefixlen - _MAPPED.prefixlen))

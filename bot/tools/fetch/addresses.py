"""Which addresses may be reached. The check is on the one that a socket is about to connect to."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from bot.config.fetch import Network

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_SPECIAL = tuple(
    map(
        ip_network,
        (
            "168.63.129.16/32",  # Azure's host agent, which has a public address.
            # Tunnels and protocol assignments, on which versions of Python disagree.
            *("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20"),
        ),
    )
)


def _destination(text: str) -> IPv4Address | IPv6Address:
    """An IPv4 address in IPv6 clothing counts as itself."""
    address = ip_address(text)
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def may_reach(text: str, private_networks: Sequence[Network] = ()) -> bool:
    try:
        address = _destination(text)
    except ValueError:
        return False
    if any(address in network for network in private_networks):
        return True
    unicast = address in _GLOBAL_UNICAST if address.version == 6 else not address.is_multicast
    return unicast and address.is_global and not any(address in network for network in _SPECIAL)


@dataclass(slots=True)
class Guard:
    """Makes every socket of one download, so no name, redirect or second DNS answer gets round it."""

    private_networks: Sequence[Network]
    refused: bool = False
    went_private: bool = False

    def open_socket(self, info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, (address, *_) = info
        if not may_reach(address, self.private_networks):
            self.refused = True
            raise PermissionError("not a public address")
        self.went_private |= not may_reach(address)
        return socket.socket(family, kind, protocol)

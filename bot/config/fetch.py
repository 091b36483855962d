"""`[fetch]`."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from bot.config.section import Section
from bot.config.values import Amount, Flag, Text

Network = IPv4Network | IPv6Network


def _host(value: str) -> str:
    host = value.strip().lower().removesuffix(".")
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*", host):
        raise ValueError('must be a host alone, such as "docs.python.org" or "*.python.org"')
    return host


def _network(value: object) -> Network:
    try:
        return ip_network(str(value).strip())
    except ValueError:
        raise ValueError('must be an address, or a network by its first one, as in "10.2.0.0/16"') from None


class FetchSettings(Section):
    enabled: Flag = True
    allow_hosts: tuple[Annotated[Text, AfterValidator(_host)], ...] = ()
    """Those that need no card."""
    private_networks: tuple[Annotated[Network, BeforeValidator(_network)], ...] = ()
    """Those that may be reached although they are not public."""
    timeout_seconds: Amount = 30
    max_megabytes: Annotated[Amount, Field(le=25)] = 10

    def allows(self, host: str) -> bool:
        host = host.removesuffix(".")
        return any(
            host.endswith(listed[1:]) if listed.startswith("*.") else host == listed
            for listed in self.allow_hosts
        )

"""Addresses, written HOST:PORT. A host is a name or an IPv4 address."""

import ipaddress
import re
import socket
from typing import NamedTuple

from simclock.errors import InputError

LOOPBACK = "127.0.0.1"
CLOCK_PORT = 5570


class Address(NamedTuple):
    host: str
    port: int = 0  # to listen on any that is free

    @classmethod
    def parse(cls, text: str, default_port: int = CLOCK_PORT) -> "Address":
        match = re.fullmatch(r"(?:tcp://)?(\w[\w.-]*)(?::(\d{1,5}))?", text, re.ASCII)
        if not match or int(match[2] or 0) >= 2**16:
            raise InputError(f"{text!r} is not an address: write HOST or HOST:PORT, such as clock:{CLOCK_PORT}")
        return cls(match[1], int(match[2] or default_port))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback


def own_address_towards(other: Address) -> Address:
    """This machine's address on its route to another. Nothing is sent; OSError says that there is no route."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(other)
        return Address(probe.getsockname()[0])

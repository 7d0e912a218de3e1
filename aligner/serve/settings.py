"""Where the server listens, whom it answers, and how much it takes on."""

import ipaddress
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = None
    allowed_hosts: tuple[str, ...] = ()  # other names by which clients reach it, such as a proxy's
    max_upload_mb: float = 1000
    max_queue: int = 64  # requests that are being received, waiting or running
    max_streams: int = 8
    idle_s: float = 300  # for which an upload or a stream may send nothing


def is_loopback(host: str) -> bool:
    """No name is looked up, since its owner could point it anywhere."""
    address = as_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None

"""Who may ask: whoever has the key, or without one, only this machine."""

import hashlib
import ipaddress
import os

from rxnpkg.errors import RxnError

KEY_VARIABLE = "RXN_API_KEY"
_SHORTEST_KEY = 16


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def fingerprint(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def key_fingerprint(public: bool) -> str | None:
    """Of the key in the environment. Ray stores and shows deployments' arguments, so they never hold the key."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key and not public:
        return None
    if len(key) < _SHORTEST_KEY or not key.isascii():
        need = "Serving beyond loopback needs a key" if public else "The key is too weak"
        raise RxnError(
            f"{need}: set {KEY_VARIABLE} to at least {_SHORTEST_KEY} ASCII characters, "
            "such as the output of `openssl rand -hex 24`"
        )
    return fingerprint(key)

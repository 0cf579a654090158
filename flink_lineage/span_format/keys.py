"""A trace key's text, and its two hashes: a public one to sample by, a keyed one to be known by."""

import datetime
import decimal
import enum
import hmac
import numbers
import uuid
from collections.abc import Iterable

try:  # this one costs half as much as OpenSSL's, on short keys
    from _md5 import md5  # type: ignore[import-not-found]
except ImportError:
    from hashlib import md5

JOINER = "+"
"""Between the parts of a composite key, in its name and in its text."""

Path = tuple[str | int, ...]


def parse_key(name: str | int) -> tuple[Path, ...]:
    """The path of each part: `a.0+b` is item 0 of field `a`, together with field `b`."""
    paths = [part.strip().split(".") for part in str(name).split(JOINER)]
    if isinstance(name, bool) or not isinstance(name, str | int) or not all(map(all, paths)):
        raise ValueError(
            f"key {name!r} must be a field's name, an index, a path such as 'order.id', "
            "or several joined by +"
        )
    return tuple(tuple(_step(step) for step in path) for path in paths)


def _step(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def key_text(key: object) -> str | None:
    """One spelling for 42, 42.0, "42" and b"42". None for what cannot be a key."""
    if type(key) is int:
        return str(key)
    if isinstance(key, enum.Enum):
        return key_text(key.value)
    if isinstance(key, str):
        return key or None
    if isinstance(key, bool):
        return str(key).upper()  # as SQL spells it
    if isinstance(key, numbers.Real):
        return str(int(key)) if key % 1 == 0 else str(key)  # type: ignore[call-overload]
    if isinstance(key, bytes | bytearray):
        return key.decode(errors="backslashreplace") or None
    if isinstance(key, decimal.Decimal | uuid.UUID | datetime.date):
        return str(key)
    if isinstance(key, tuple | list):
        parts = [text for part in key if (text := key_text(part))]
        return JOINER.join(parts) if parts and len(parts) == len(key) else None
    return None


class Sample:
    """The keys that are traced. Flink SQL can compute this too; see `tap_queries`.

    A whole number below 10^18, or its digits, is scattered by one multiplication, which costs a
    fifth of an MD5. Any other key is scattered by the MD5 of its text.
    """

    MODULUS, FACTOR, OFFSET = 2**31 - 1, 1_327_217_885, 1_234_567_891
    NUMBERS = 10**18

    def __init__(self, rate: float, always: Iterable[str] = ()) -> None:
        self.always = frozenset(always)
        self.number_limit = round(rate * self.MODULUS)
        self.md5_limit = b"\xff" * 17 if rate >= 1 else int(rate * 2**64).to_bytes(8, "big")

    def has(self, key: str) -> bool:
        if key.isdigit() and len(key) <= 18 and key.isascii():
            scattered = (int(key) * self.FACTOR + self.OFFSET) % self.MODULUS
            return scattered < self.number_limit or key in self.always
        return md5(key.encode("utf-8", "replace")).digest() < self.md5_limit or key in self.always


def keyed_hash(secret: bytes, purpose: str, text: str) -> str:
    message = f"{purpose}:{text}".encode(errors="backslashreplace")
    return hmac.digest(secret, message, "sha256")[:12].hex()


def trace_id(secret: bytes, key: str) -> str:
    return keyed_hash(secret, "trace", key)


def text_digest(secret: bytes, text: str) -> str:
    return keyed_hash(secret, "text", text.rstrip("\r\n"))


def secret_id(secret: bytes) -> str:
    return keyed_hash(secret, "secret", "")[:8]

"""Encrypting what a journal holds, under a passphrase from the environment."""

from __future__ import annotations

import hmac
import os
from base64 import urlsafe_b64encode
from functools import lru_cache
from hashlib import scrypt

from cryptography.fernet import Fernet, InvalidToken


@lru_cache(maxsize=16)
def _key(passphrase: str, salt: bytes) -> bytes:
    return scrypt(os.fsencode(passphrase), salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)


class Seal:
    def __init__(self, passphrase: str, salt: bytes) -> None:
        key = _key(passphrase, salt)
        self._fernet = Fernet(urlsafe_b64encode(key))
        self._naming_key = hmac.digest(key, b"names", "sha256")

    def digest(self, body: bytes) -> str:
        """Keyed, or it would confirm a guess at the body."""
        return hmac.digest(self._naming_key, body, "sha256").hex()

    def close(self, body: bytes) -> bytes:
        return self._fernet.encrypt(body)

    def open(self, sealed: bytes) -> bytes | None:
        """None if it was sealed under another key."""
        try:
            return self._fernet.decrypt(sealed)
        except InvalidToken:
            return None

"""Encrypting what a journal holds, under a passphrase from the environment."""

from __future__ import annotations

import os
from base64 import urlsafe_b64encode
from hashlib import scrypt

from cryptography.fernet import Fernet, InvalidToken


class Seal:
    def __init__(self, passphrase: str, salt: bytes) -> None:
        key = scrypt(os.fsencode(passphrase), salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)
        self._fernet = Fernet(urlsafe_b64encode(key))

    def close(self, body: bytes) -> bytes:
        return self._fernet.encrypt(body)

    def open(self, sealed: bytes) -> bytes | None:
        """None if it was sealed under another key."""
        try:
            return self._fernet.decrypt(sealed)
        except InvalidToken:
            return None

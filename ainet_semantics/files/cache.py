"""Where each user keeps what is slow to make and safe to lose."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def folder() -> Path:
    return Path(os.environ.get("AINET_CACHE_DIR") or platformdirs.user_cache_dir("ainet", appauthor=False))


def cache_directory() -> Path | None:
    """A folder in which no other user can plant a file, if there can be one."""
    private = folder() / "private"
    try:
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = private.stat()
    except OSError:
        return None
    is_ours = not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
    return private if is_ours else None

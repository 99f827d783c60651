"""The folder of kept programs: private, bounded in size, and never needed for a right answer."""

import contextlib
import hashlib
import os
from pathlib import Path

import platformdirs

from ibjax.files import atomically

# Several hundred of the solver's programs.
MOST_BYTES = 256 * 2**20
DIGEST_BYTES = 32


def folder() -> Path | None:
    """None if the cache is turned off, or if anyone else could write to it: it holds code."""
    if os.environ.get("IBJAX_CACHE", "1").lower() in ("0", "off", "false", "no"):
        return None
    path = platformdirs.user_cache_path("ibjax") / "programs"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "posix" and (path.stat().st_uid != os.getuid() or path.stat().st_mode & 0o022):
        return None
    return path


def digest(key: str, content: bytes = b"") -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    """What was written under this key. None if nothing was, or if it has been damaged since."""
    with contextlib.suppress(OSError):
        if home := folder():
            path = home / digest(key).hex()
            stored = path.read_bytes()
            if stored[:DIGEST_BYTES] == digest(key, content := stored[DIGEST_BYTES:]):
                with contextlib.suppress(OSError):
                    path.touch()  # The entries unused for longest are the first to go.
                return content
    return None


def write(key: str, content: bytes) -> None:
    """A full or read-only disk only means that the program is compiled again next time."""
    with contextlib.suppress(OSError):
        if home := folder():
            with atomically(home / digest(key).hex(), overwrite=True) as scratch:
                scratch.write_bytes(digest(key, content) + content)
            trim(home)


def trim(home: Path) -> None:
    entries = [(path.stat(), path) for path in home.rglob("*") if path.is_file()]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink()

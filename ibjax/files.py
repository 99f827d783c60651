"""Writing a file whole or not at all, and never over another unasked."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

PathLike = str | Path


def check_writable(path: Path, overwrite: bool, option: str = "--force") -> None:
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; pass {option} to overwrite it")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")


@contextlib.contextmanager
def atomically(path: PathLike, overwrite: bool, option: str = "--force") -> Iterator[Path]:
    """A scratch file that becomes `path` once it is whole."""
    path = Path(path)
    check_writable(path, overwrite, option)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ibjax-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        check_writable(path, overwrite, option)
        scratch.replace(path)

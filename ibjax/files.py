"""Writing a file whole or not at all, never over another unasked, and never over an input."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

PathLike = str | Path


def check_writable(
    path: Path, overwrite: bool, option: str = "--force", sources: Sequence[Path] = ()
) -> None:
    if path.is_file() and any(source.exists() and path.samefile(source) for source in sources):
        raise ValueError(f"{path} is also an input, which would be lost: name another output")
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if os.path.lexists(path) and not overwrite:
        raise FileExistsError(f"{path} exists; pass {option} to overwrite it")
    if not is_stream(path) and not (folder := Path(os.path.realpath(path)).parent).is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {folder}")


def is_stream(path: Path) -> bool:
    """A pipe or a device; or an open file, such as /dev/stdout. None of them can be replaced."""
    is_open_file = path.absolute().parent in map(Path, ("/dev", "/dev/fd", "/proc/self/fd"))
    return path.exists() and (is_open_file or not path.is_file())


def set_access(scratch: Path, target: Path, sources: Sequence[Path]) -> None:
    """That of the file which it replaces, and for others no more than any source gives them."""
    status = (target if target.exists() else scratch).stat()
    mode = stat.S_IMODE(status.st_mode)
    for source in filter(Path.is_file, sources):
        mode &= source.stat().st_mode | stat.S_IRWXU
    if status.st_gid != scratch.stat().st_gid or status.st_uid != scratch.stat().st_uid:
        with contextlib.suppress(PermissionError):
            os.chown(scratch, -1, status.st_gid)
            os.chown(scratch, status.st_uid, -1)
    if mode != stat.S_IMODE(scratch.stat().st_mode):
        scratch.chmod(mode)


def take_after(path: Path, original: os.stat_result) -> None:
    """Give a file the mode, the group and the times of another."""
    with contextlib.suppress(PermissionError):
        os.chown(path, -1, original.st_gid)
    mode = original.st_mode & 0o777
    if path.stat().st_gid != original.st_gid:
        mode &= ~stat.S_IRWXG | mode << 3  # Another group gets no more than everyone had.
    path.chmod(mode)
    os.utime(path, ns=(original.st_atime_ns, original.st_mtime_ns))


@contextlib.contextmanager
def atomically(
    path: PathLike, overwrite: bool, option: str = "--force", sources: Sequence[Path] = ()
) -> Iterator[Path]:
    """A scratch file that becomes `path` once it is whole. A link is written through.

    `sources` are the files that its content comes from.
    """
    path = Path(path)
    check_writable(path, overwrite, option, sources)
    target = None if is_stream(path) else Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=target and target.parent, prefix=".ibjax-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        check_writable(path, overwrite, option, sources)
        if target is None:
            with scratch.open("rb") as content, path.open("ab") as stream:
                shutil.copyfileobj(content, stream)
        else:
            set_access(scratch, target, sources)
            scratch.replace(target)

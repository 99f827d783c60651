"""The archive: a signature, a version, blocks and two checksums. See docs/compression.md."""

import contextlib
import lzma
import struct
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyppmd

from ibjax.compress import blocks
from ibjax.compress.blocks import CODERS, LOSSLESS, MAX_BLOCK, Block
from ibjax.compress.packing import Fields

SIGNATURE = b"\x89IBX"
# The formats that are read. The last of each is the one that is written.
FILES, PICTURES = (1, LOSSLESS), (2, 4)
MAX_BYTES = 2**31
# What our coders and the libraries raise for data that they did not write.
FAILURES = (
    *(ValueError, IndexError, EOFError, OSError, SyntaxError, RuntimeError),
    *(lzma.LZMAError, pyppmd.PpmdError, zlib.error, struct.error),
)


def checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def pieces(data: bytes) -> Iterator[bytes]:
    """Cut at line ends where there are any, so that each piece of a table is one."""
    first = 0
    while first < len(data):
        end = first + MAX_BLOCK
        if end < len(data):
            end = data.rfind(b"\n", end - MAX_BLOCK // 2, end) + 1 or end
        yield data[first:end]
        first = end


def best_block(data: bytes, recurrent: bool) -> Block:
    with ThreadPoolExecutor(1) as thread:
        # On a small block all the general coders are tried, so they need not wait for the table.
        small = thread.submit(blocks.general, data) if len(data) <= blocks.SAMPLE else None
        sizes = thread.submit(blocks.outlook, data)
        table = blocks.code_with("table", data)
    to_beat = len(table.payload) if table else len(data)
    # A large table that is mostly text has already been through the general coders, as its values.
    hoped_for = to_beat / blocks.MARGIN if table else to_beat
    best = small.result() if small else blocks.general(data, hoped_for, sizes.result())
    # The context model is the slow one, and on a table that is mostly text gains little on PPMd.
    if table is None or len(best.payload) < min(0.9 * to_beat, 2**16):
        best = blocks.as_sequence(data, best)
    return blocks.smallest(best, table, blocks.code_with("recurrent", data) if recurrent else None)


def compress(data: bytes, *, recurrent: bool = False, coder: str | None = None) -> bytes:
    """Compress any bytes without loss, by whichever coder makes the smallest archive.

    Args:
        data: up to 2 GiB.
        recurrent: also try a network that is trained on the data.
        coder: use only this one: "table", "context", "recurrent", "xz", "bzip2" or "ppmd".

    Returns:
        The archive.

    Examples:
        >>> decompress(compress(b"abracadabra"))
        b'abracadabra'
    """
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ValueError(f"data must be bytes, and not {type(data).__name__}")
    if coder is not None and coder not in CODERS:
        raise ValueError(f"coder must be one of {', '.join(CODERS)}, but is {coder!r}")
    check_size(len(data := bytes(data)))
    parts = [SIGNATURE, bytes([LOSSLESS])]
    for piece in pieces(data):
        block = blocks.code_with(coder, piece) if coder else best_block(piece, recurrent)
        if block is None:
            raise ValueError(f"the {coder} coder cannot take this data")
        parts.append(block.packed())
    body = b"".join([*parts, checksum(data)])
    return body + checksum(body)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{size:,} bytes are over the limit of {MAX_BYTES:,}")


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Around checksums and the reading of fields, where an error can only be the archive's."""
    try:
        yield
    except (ValueError, EOFError, lzma.LZMAError) as error:
        raise ValueError(f"the archive is damaged: {error}") from error


@contextlib.contextmanager
def decoding() -> Iterator[None]:
    """Around what follows a right checksum. The user must not take the archive for lost."""
    try:
        yield
    except FAILURES as error:
        raise ValueError(
            f"the archive is as it was written, so keep it; but decoding failed here: {error}"
        ) from error


def checked_to(archive: bytes, end: int) -> int:
    """Where the checksum that stands at `end` stops. It must be that of all before it."""
    if checksum(archive[:end]) != archive[end : end + 4]:
        raise ValueError("it was cut short or altered, since its checksum is wrong")
    return end + 4


def check_whole(archive: bytes) -> None:
    with reading():
        # Never before the version and the data's own checksum.
        checked_to(archive, max(len(archive) - 4, len(SIGNATURE) + 5))


def version_of(archive: bytes) -> int:
    if not archive.startswith(SIGNATURE):
        raise ValueError("this is not an ibjax archive")
    version = int.from_bytes(archive[len(SIGNATURE) : len(SIGNATURE) + 1])
    if version not in PICTURES:  # a prefix of a picture may decode
        check_whole(archive)
    if version not in FILES + PICTURES:
        raise ValueError(
            f"the archive is in format {version}, from a newer ibjax: upgrade to read it"
        )
    return version


def blocks_in(archive: bytes) -> list[Block]:
    if version_of(archive) in PICTURES:
        check_whole(archive)
        raise ValueError("this archive holds a picture: read it with decompress_picture")
    with reading():
        fields, found = Fields(archive[:-8], len(SIGNATURE) + 1), []
        while fields:
            found.append(blocks.read_block(fields))
        check_size(sum(block.size for block in found))
    return found


def coders_in(archive: bytes) -> list[str]:
    """Which coders an archive uses.

    Args:
        archive: from `compress`.

    Returns:
        The name of each block's coder.

    Examples:
        >>> coders_in(compress(b"abracadabra", coder="xz"))
        ['xz']
    """
    return [block.coder for block in blocks_in(bytes(archive))]


def decompress(archive: bytes) -> bytes:
    """Restore an archive, or raise a ValueError that says why not.

    Args:
        archive: from `compress`.

    Returns:
        The bytes that were compressed.

    Examples:
        >>> decompress(compress(b"abracadabra"))
        b'abracadabra'
    """
    found = blocks_in(archive := bytes(archive))
    with decoding():
        data = b"".join(block.restore(archive[len(SIGNATURE)]) for block in found)
        if checksum(data) != archive[-8:-4]:
            raise ValueError("what it decodes to has the wrong checksum")
    return data

"""The chunks of a PNG file. Pillow reads past the one that names a video colour space, cICP."""

import io
from collections.abc import Iterable, Iterator
from typing import IO

from PIL import PngImagePlugin

from ibjax.compress.packing import Fields, pack

SIGNATURE = b"\x89PNG\r\n\x1a\n"

type Chunk = tuple[bytes, bytes]  # its type and its data


def chunks_of(file: IO[bytes], until: bytes = b"IEND") -> Iterator[Chunk]:
    file.seek(len(SIGNATURE))
    stream = PngImagePlugin.ChunkStream(file)
    while (header := stream.read())[0] != until:
        yield header[0], file.read(header[2])
        file.seek(4, io.SEEK_CUR)  # The checksum.


def file_of(chunks: Iterable[Chunk]) -> bytes:
    file = io.BytesIO()
    for chunk in *chunks, (b"IEND", b""):
        PngImagePlugin.putchunk(file, *chunk)
    return SIGNATURE + file.getvalue()


def packed(chunks: Iterable[Chunk]) -> bytes:
    return b"".join(kind + pack(data) for kind, data in chunks)


def unpacked(data: bytes) -> Iterator[Chunk]:
    fields = Fields(data)
    while fields:
        kind, fields.place = data[fields.place : fields.place + 4], fields.place + 4
        yield kind, fields.string()

"""A picture's archive, format 2: a header and layers, each ending in a running checksum."""

import warnings
from typing import NamedTuple

from ibjax.compress.archive import PICTURES, SIGNATURE, checked_to, checksum, reading, version_of
from ibjax.compress.blocks import from_xz, to_xz
from ibjax.compress.packing import Fields, pack
from ibjax.compress.pictures.reading import check_size

MAX_LAYERS, MAX_PROFILE = 8, 2**24
STEP_UNIT, MAX_STEP = 2**-8, 2**22


class Header(NamedTuple):
    height: int
    width: int
    grey: bool
    step: int  # of the first layer, in STEP_UNIT
    weights: bytes
    profile: bytes


def packed(header: Header, layers: list[bytes]) -> bytes:
    profile = len(header.profile), to_xz(header.profile) if header.profile else b""
    fields = pack(*header[:-1], *profile, *map(len, layers))
    archive = SIGNATURE + bytes([PICTURES])
    for piece in pack(fields), *layers:
        archive += piece + checksum(archive + piece)
    return archive


def unpacked(archive: bytes) -> tuple[Header, list[bytes]]:
    """Its header, and the layers that are whole."""
    if version_of(archive) != PICTURES:
        raise ValueError("this archive holds a file without loss, and not a picture")
    with reading():
        outer = Fields(archive, len(SIGNATURE) + 1)
        fields, place = Fields(outer.string()), checked_to(archive, outer.place)
        shape = fields.number(), fields.number()
        check_size(*shape)
        grey, step, weights = bool(fields.number(1)), fields.number(MAX_STEP), fields.string()
        size, profile = fields.number(MAX_PROFILE), fields.string()
        header = Header(*shape, grey, step, weights, from_xz(profile, size) if size else b"")
        lengths = [fields.number() for _ in range(MAX_LAYERS) if fields]
        layers: list[bytes] = []
        if not lengths or fields or place + sum(lengths) + 4 * len(lengths) < len(archive):
            raise ValueError("its length is not the one that its header gives")
        for length in lengths:
            if layers and place + length + 4 > len(archive):
                break
            layers.append(archive[place : place + length])
            place = checked_to(archive, place + length)
    if len(layers) < len(lengths):
        warnings.warn(
            f"the archive is cut short: the picture has {len(layers)} of its {len(lengths)} layers",
            stacklevel=3,
        )
    return header, layers

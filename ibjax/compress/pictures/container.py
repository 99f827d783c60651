"""A picture's archive: a header and layers, each ending in a running checksum."""

import warnings
from typing import NamedTuple

from ibjax.compress.archive import PICTURES, SIGNATURE, checked_to, checksum, reading, version_of
from ibjax.compress.blocks import from_xz, to_xz
from ibjax.compress.packing import Fields, pack
from ibjax.compress.pictures import png
from ibjax.compress.pictures.colour import Colour
from ibjax.compress.pictures.forms import Coded, Form
from ibjax.compress.pictures.reading import check_size

MAX_LAYERS, MAX_PROFILE = 8, 2**24
STEP_UNIT, MAX_STEP = 2**-8, 2**22


# In the order of their numbers. Format 2 has only the first two.
MODES = "RGB", "L", "RGBA", "LA"


class Header(NamedTuple):
    height: int
    width: int
    mode: str
    step: int = 0  # of the first layer, in STEP_UNIT
    weights: bytes = b""
    colour: Colour = Colour()
    form: Form = Form.LEARNED
    alpha: Coded | None = None  # beside a lossy picture


def packed(header: Header, layers: list[bytes]) -> bytes:
    height, width, mode, step, weights, (profile, chunks), form, alpha = header
    fields = pack(height, width, MODES.index(mode), step, weights)
    fields += pack(len(profile), to_xz(profile) if profile else b"")
    fields += pack(png.packed(chunks), form, *alpha or [Form.LEARNED], *map(len, layers))
    archive = SIGNATURE + bytes([PICTURES[-1]])
    for piece in pack(fields), *layers:
        archive += piece + checksum(archive + piece)
    return archive


def unpacked(archive: bytes) -> tuple[Header, list[bytes]]:
    """Its header, and the layers that are whole."""
    if (version := version_of(archive)) not in PICTURES:
        raise ValueError("this archive holds a file without loss, and not a picture")
    with reading():
        outer = Fields(archive, len(SIGNATURE) + 1)
        fields, place = Fields(outer.string()), checked_to(archive, outer.place)
        height, width = fields.number(), fields.number()
        check_size(height, width)
        mode, step, weights = MODES[fields.number(3)], fields.number(MAX_STEP), fields.string()
        size, profile = fields.number(MAX_PROFILE), fields.string()
        colour = Colour(from_xz(profile, size) if size else b"")
        header = Header(height, width, mode, step, weights, colour)
        if version > 2:
            colour = colour._replace(chunks=tuple(png.unpacked(fields.string())))
            form, alpha_form = Form(fields.number()), Form(fields.number())
            alpha = Coded(alpha_form, fields.string()) if alpha_form else None
            header = header._replace(colour=colour, form=form, alpha=alpha)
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

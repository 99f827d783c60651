"""From a picture to an archive, by whichever coder serves it best, and back."""

import math
import numbers
import warnings
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageChops

from ibjax.compress.archive import decoding, version_of
from ibjax.compress.pictures import forms, learned
from ibjax.compress.pictures.alpha import coded_alpha, without_alpha
from ibjax.compress.pictures.budget import (
    LARGE,
    PILOT_BAND,
    PILOT_SHARE,
    fitted,
    pilot,
    useful_layers,
)
from ibjax.compress.pictures.container import MAX_LAYERS, Header, packed, unpacked
from ibjax.compress.pictures.forms import Coded, Form
from ibjax.compress.pictures.reading import PictureLike, read_picture
from ibjax.compress.pictures.weights import GivenWeights, PictureWeights, chosen, named
from ibjax.inputs import as_count

# The learned code is decoded and compared if a rival's error is within this many times its own
# expected error. On photographs JPEG's is nearly twice that.
CLOSE = 1.2


def by_library(header: Header, coded: Coded) -> bytes:
    return packed(header._replace(form=coded.form, step=0, weights=b""), [coded.payload])


def squared_error(image: Image.Image, decoded: Image.Image) -> float:
    counts = ImageChops.difference(image, decoded.convert(image.mode)).histogram()
    return float(np.average((np.arange(len(counts)) % 256) ** 2, weights=counts))


def nearest(image: Image.Image, tried: Iterable[Coded]) -> tuple[float, Coded | None]:
    """The least squared error of the forms, and the one that has it."""
    scored = ((squared_error(image, forms.opened(one, image.size)), one) for one in tried)
    return min(scored, default=(math.inf, None))


def better_rival(image: Image.Image, budget: int, close: float) -> tuple[float, Coded | None]:
    """The best that a library's lossy coders do within the budget, if its error is `close`."""
    if is_large := image.width * image.height >= LARGE:  # Some bands tell whether to try it all.
        bands = Image.fromarray(forms.bands_of(np.asarray(image), PILOT_SHARE, PILOT_BAND))
        share = budget * bands.height // image.height
        if nearest(bands, forms.rivals(bands, share))[0] > CLOSE * close:
            return math.inf, None
    error, rival = nearest(image, forms.rivals(image, budget))
    if rival is None or error >= close:
        return math.inf, None
    if rival.form == Form.JPEG and not is_large:
        return nearest(image, [rival, *forms.jpegs(image, budget, every=True)])
    return error, rival


def with_loss(
    image: Image.Image,
    header: Header,
    model: PictureWeights,
    layers: int,
    budget: int | None,
    quality: float,
) -> bytes:
    """Within the budget if that can be done; without one, at the quality."""
    if image.has_transparency_data:
        alpha = coded_alpha(image.getchannel("A"), math.inf if budget is None else budget)
        image, header = without_alpha(image), header._replace(alpha=alpha)
    pixels = np.asarray(image)
    source = learned.source_of(model.singles, pixels)

    def encode(step: int) -> bytes:
        own = header._replace(step=step, weights=model.name)
        return packed(own, learned.encode(source, step, layers))

    if budget is None:
        budget = len(archive := encode(learned.step_for(quality, layers)))
    else:
        if layers > 2 and layers > (useful := useful_layers(source.pyramid, budget)):
            message = f"this budget has room for {useful} layers, and not {layers}"
            warnings.warn(message, stacklevel=3)
            layers = useful
        room = budget - len(packed(header, [b""]))
        archive = fitted(
            encode, source.pyramid, layers, budget, pilot(source, pixels, layers, room)
        )
    if layers > 1 or model.has_texture:  # No rival is progressive, or draws texture.
        return archive

    # The length of the layer takes up to three more bytes in the header.
    room = budget - len(by_library(header, Coded(Form.JPEG, b""))) - 3
    fits, step = len(archive) <= budget, unpacked(archive)[0].step
    close = CLOSE * learned.expected_error(source, step) if fits else math.inf
    error, rival = better_rival(image, room, close)
    if rival is None or (
        fits and squared_error(image, decompress_picture(archive, weights=model)) <= error
    ):
        return archive
    return by_library(header, rival)


def compress_picture(
    picture: PictureLike,
    bpp: float | None = None,
    *,
    quality: float | None = None,
    layers: int = 1,
    weights: GivenWeights = None,
) -> bytes:
    """Compress a picture to a budget or to a quality. It is kept exactly whenever that fits.

    Args:
        picture: a path, a binary file, a Pillow image, or uint8 of shape [H, W] or [H, W, 2 to 4].
        bpp: the most bits a pixel, for the whole archive.
        quality: in place of `bpp`, from 1 to 100, much as in JPEG. 100 is exact.
        layers: with several, a prefix of the archive decodes to a coarser picture.
        weights: your own, or their file.

    Returns:
        The archive.

    Examples:
        >>> ramp = np.add.outer(np.arange(100), np.arange(150)).astype(np.uint8)
        >>> archive = ibjax.compress.compress_picture(ramp, 0.25)
        >>> len(archive) <= ramp.size * 0.25 / 8
        True
    """
    if (bpp is None) == (quality is None):
        raise ValueError("give bpp or quality, and not both")
    if quality is None and not (isinstance(bpp, numbers.Real) and 0 < float(bpp) < math.inf):
        raise ValueError(f"bpp must be a positive number of bits a pixel, but is {bpp!r}")
    if bpp is None and not (isinstance(quality, numbers.Real) and 1 <= float(quality) <= 100):
        raise ValueError(f"quality must be a number from 1 to 100, but is {quality!r}")
    layers = as_count(layers, "layers", most=MAX_LAYERS)
    (pixels, colour), model = read_picture(picture), chosen(weights, layers > 1)
    image, count = Image.fromarray(pixels), len(pixels) * pixels.shape[1]
    header = Header(image.height, image.width, image.mode, colour=colour)
    budget = None if bpp is None else int(float(bpp) * count / 8)

    def exact(most: float) -> list[bytes]:
        coded = forms.exactly(image, most) if layers == 1 else None
        return [by_library(header, coded)] if coded else []

    if budget is None:
        if quality == 100 and layers == 1:
            return exact(math.inf)[0]
        archive = with_loss(image, header, model, layers, None, quality or 0)
        return min([*exact(len(archive)), archive], key=len)
    tried = exact(budget)
    if not tried or len(tried[0]) > budget:
        tried.append(with_loss(image, header, model, layers, budget, 0))
    if len(archive := min(tried, key=len)) > budget:
        least = math.ceil(8000 * len(archive) / count) / 1000
        raise ValueError(
            f"a budget of {bpp:g} bits a pixel is {budget:,} bytes, which cannot be met: "
            f"this picture needs {len(archive):,} bytes, or {least:g} bits a pixel"
        )
    return archive


def describe(archive: bytes) -> str:
    """How its picture was coded."""
    form = unpacked(archive)[0].form
    if form in (Form.WEBP, Form.PNG):
        return f"exactly, as {form.name}"
    return "with loss" if form == Form.LEARNED else f"with loss, as {form.name}"


def decompress_picture(archive: bytes, *, weights: GivenWeights = None) -> Image.Image:
    """The picture in an archive, or in its first layers.

    Args:
        archive: from `compress_picture`.
        weights: your own, if the archive was made with them.

    Returns:
        A Pillow image in L, LA, RGB or RGBA. Colour that is not sRGB is described in its `info`,
        as "icc_profile" or as "png_chunks".

    Examples:
        >>> archive = ibjax.compress.compress_picture(np.eye(9, 12, dtype=np.uint8), quality=100)
        >>> ibjax.compress.decompress_picture(archive).size
        (12, 9)
    """
    header, layers = unpacked(archive := bytes(archive))
    size = header.width, header.height
    model = named(header.weights, weights) if header.form == Form.LEARNED else None
    with decoding():
        if model is None:
            image = forms.opened(Coded(header.form, layers[0]), size).convert(header.mode)
        else:
            image = Image.fromarray(learned.decode(model, header, layers, version_of(archive)))
        if header.alpha:
            image.putalpha(forms.opened(header.alpha, size).convert("L"))
    described = {"icc_profile": header.colour.profile, "png_chunks": header.colour.chunks}
    image.info |= {name: value for name, value in described.items() if value}
    return image

"""Transparency beside a lossy picture."""

import numpy as np
from PIL import Image

from ibjax.compress.pictures.forms import Coded, smallest_exact

# Transparency is exact if it takes at most half the budget. Otherwise it gets fewer levels.
LEVELS = 256, 64, 16
BLUR = 8


def coded_alpha(alpha: Image.Image, budget: float) -> Coded:
    for levels in LEVELS:
        step = 255 / (levels - 1)
        coarse = alpha.point([round(round(value / step) * step) for value in range(256)])
        if (coded := smallest_exact(coarse)).size <= budget / 2:
            break
    return coded


def without_alpha(image: Image.Image) -> Image.Image:
    """Hidden pixels take the mean colour of the visible ones near them, which costs few bits."""
    is_hidden = np.asarray(image.getchannel("A")) == 0
    colours = image.convert(image.mode[:-1])
    if is_hidden.all() or not is_hidden.any() or max(image.size) == 1:
        return colours
    # Pillow weights colours by their alpha as it shrinks them.
    around = without_alpha(image.reduce(BLUR)).resize(image.size, Image.Resampling.BILINEAR)
    return Image.composite(around, colours, Image.fromarray(is_hidden))

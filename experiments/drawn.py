"""The picture codec on what is no photograph, beside PNG, and JPEG's best at no more bytes.

python -m experiments.drawn [PICTURE ...]
"""

import argparse
import io
import this
from importlib import resources

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from experiments.pictures import psnr
from ibjax.compress import compress_picture, decompress_picture
from ibjax.compress.pictures.container import unpacked


def pictures():
    page, font = Image.new("L", (640, 400), 255), ImageFont.load_default(15)
    ImageDraw.Draw(page).multiline_text((20, 8), this.s, 0, font)
    (y, x), rng = np.indices((256, 384)), np.random.default_rng(0)
    photo = Image.open(resources.files("sklearn.datasets") / "images/china.jpg")
    return {
        "text": page,
        "chart": Image.open("docs/excess-risk.png").convert("RGB"),
        "chessboard": Image.fromarray(np.uint8((x + y) % 2 * 255)),
        "noisy chessboard": Image.fromarray(
            np.uint8((x + y) % 2 * 200 + rng.integers(8, size=x.shape))
        ),
        "zone plate": Image.fromarray(np.uint8(127 + 120 * np.sin((x * x + y * y) / 300))),
        "dithering": photo.convert("1").convert("L"),
    }


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, optimize=True, **options)
    return file.tell(), Image.open(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    images = {name: Image.open(name).convert("RGB") for name in parser.parse_args().files}
    print("| picture | PNG, bytes | ours, exact | at 0.25, 0.5 and 1 bit a pixel: ours (JPEG) |")
    for name, image in (images or pictures()).items():
        jpegs = [saved(image, "JPEG", quality=quality) for quality in range(1, 101)]
        cells = [f"{saved(image, 'PNG')[0]:,}", f"{len(compress_picture(image, quality=100)):,}"]
        for rate in 0.25, 0.5, 1:
            decoded = decompress_picture(archive := compress_picture(image, rate))
            if decoded.tobytes() == image.tobytes():
                cells.append("exact")
                continue
            most = rate * image.width * image.height / 8
            theirs = max((psnr(image, own) for size, own in jpegs if size <= most), default=np.nan)
            form = unpacked(archive)[0].form.name.lower()
            cells.append(f"{psnr(image, decoded):.1f} {form} ({theirs:.1f})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

"""The picture codec beside JPEG, WebP and AVIF, at the same file sizes.

    python -m experiments.pictures --data DATA [--out docs]

DATA/images holds kodim*.png, from the Kodak suite.
"""

import argparse
import functools
import io
import time
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

from ibjax.compress import compress_picture, decompress_picture
from ibjax.compress.pictures.container import unpacked

RATES = 0.1, 0.25, 0.5, 1, 2
LAYERS = 5
PEERS = {
    "JPEG": {"optimize": True},
    "WebP": {"method": 6},
    "AVIF": {"subsampling": "4:4:4", "advanced": {"tune": "psnr"}},
}


def psnr(original, decoded):
    return 10 * np.log10(255**2 / np.mean((np.asarray(original, float) - np.asarray(decoded)) ** 2))


def ms_ssim(original, decoded):
    """Wang, Simoncelli and Bovik (2003), for each colour and then averaged."""
    a, b, product = np.asarray(original, float), np.asarray(decoded, float), 1

    def local(x):
        return gaussian_filter(x, 1.5, radius=5, axes=(0, 1))[5:-5, 5:-5]

    def halved(x):
        return (x[:-1:2] + x[1::2]) / 2

    for scale, exponent in enumerate([0.0448, 0.2856, 0.3001, 0.2363, 0.1333]):
        mean_a, mean_b = local(a), local(b)
        cross, squares = mean_a * mean_b, mean_a**2 + mean_b**2
        alike = (2 * (local(a * b) - cross) + 7.65**2) / (local(a * a + b * b) - squares + 7.65**2)
        if scale == 4:
            alike *= (2 * cross + 2.55**2) / (squares + 2.55**2)
        product *= alike.mean((0, 1)).clip(0) ** exponent
        a, b = (halved(halved(x).swapaxes(0, 1)) for x in (a, b))
    return product.mean()


def scores(image, size, decoded):
    return 8 * size / (image.width * image.height), psnr(image, decoded), ms_ssim(image, decoded)


def ours(image, rate, **options):
    archive = compress_picture(image, rate, **options)
    return len(archive), decompress_picture(archive, weights=options.get("weights"))


def peer(image, name, rate):
    """The files of the two qualities on either side of the rate. One, if none is small enough."""

    @functools.cache
    def saved(quality):
        image.save(file := io.BytesIO(), name, quality=quality, **PEERS[name])
        return file.tell(), Image.open(file)

    low, high = -1, 100
    while high - low > 1:
        middle = (low + high) // 2
        under = 8 * saved(middle)[0] <= rate * image.width * image.height
        low, high = (middle, high) if under else (low, middle)
    return [saved(quality) for quality in (low, high) if quality >= 0]


def peer_scores(image, name, rate):
    found = np.array([scores(image, *file) for file in peer(image, name, rate)]).T
    return [np.interp(np.log(rate), np.log(found[0]), row, left=np.nan) for row in found]


def prefixes(image, rate):
    archive = compress_picture(image, rate, layers=LAYERS)
    after = np.cumsum([0] + [len(layer) + 4 for layer in unpacked(archive)[1][:0:-1]])[::-1]
    with warnings.catch_warnings(action="ignore"):
        return [
            scores(image, end, decompress_picture(archive[:end])) for end in len(archive) - after
        ]


def plot_curves(curves, path):
    figure = Figure(figsize=(10, 4), layout="constrained")
    for ax, column, label in zip(figure.subplots(1, 2), (1, 2), ("PSNR", "MS-SSIM"), strict=True):
        for name, rows in curves.items():
            values = rows[:, 1] if column == 1 else -10 * np.log10(1 - rows[:, 2])
            ax.semilogx(rows[:, 0], values, "o-" if "ibjax" in name else ".--", label=name)
        ax.set(xlabel="bits a pixel", ylabel=f"{label} (dB)")
        ax.set_xticks(RATES, map(str, RATES))
        ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(path, dpi=100)


def plot_crops(rows, path):
    """Each row is a box, and the files to show it from by name."""
    figure = Figure(figsize=(11, 2.5 * len(rows)), layout="constrained")
    for axes, (box, files) in zip(figure.subplots(len(rows), 5, squeeze=False), rows, strict=True):
        for ax, (name, (size, image)) in zip(axes, files.items(), strict=True):
            rate, quality, _ = scores(files["original"][1], size, image) if size else (0, 0, 0)
            ax.imshow(image.crop(box), interpolation="nearest")
            ax.set_title(f"{name}\n{rate:.3f} bpp, {quality:.1f} dB" if size else name, size=10)
            ax.axis("off")
    figure.savefig(path, dpi=100, pil_kwargs={"quality": 92, "subsampling": 0})


def compare(images, path):
    coders = {"ibjax": lambda image, rate: scores(image, *ours(image, rate))}
    coders |= {
        name: lambda image, rate, name=name: peer_scores(image, name, rate) for name in PEERS
    }
    each = {}
    for name, coder in coders.items():
        start = time.perf_counter()
        each[name] = np.array([[coder(image, rate) for rate in RATES] for image in images.values()])
        print(f"{name}: {time.perf_counter() - start:.0f} s", flush=True)
    curves = {name: rows.mean(0) for name, rows in each.items()}
    print("| bits a pixel |", " | ".join(curves), "| least gain on JPEG | least gain on WebP |")
    for number, rate in enumerate(RATES):
        cells = [f"{rows[number, 1]:.2f}, {rows[number, 2]:.4f}" for rows in curves.values()]
        gains = [(each["ibjax"] - each[name])[:, number, 1].min() for name in ("JPEG", "WebP")]
        print(f"| {rate} |", " | ".join(cells + [f"{gain:.2f}" for gain in gains]), "|")
    print("Least share of the budget:", (each["ibjax"][..., 0] / RATES).min())
    layered = np.array([prefixes(image, 2) for image in images.values()])
    plain = [
        np.interp(np.log(own[:, 0]), np.log(main[:, 0]), main[:, 1], left=np.nan)
        for own, main in zip(layered, each["ibjax"], strict=True)
    ]
    print("Layers (rate, PSNR, MS-SSIM):", layered.mean(0).round(3), sep="\n")
    print("Against one layer:", np.nanmean(layered[..., 1] - plain, 0).round(2))
    print("Least gain from a layer:", np.diff(layered[..., 1]).min())
    plot_curves(curves | {"ibjax, progressive": layered.mean(0)}, path)


def show_crops(images, path):
    rows = []
    for name, box in ("kodim15", (330, 150, 522, 342)), ("kodim05", (300, 120, 492, 312)):
        shown = {"original": (0, images[name]), "ibjax": ours(images[name], 0.25)}
        rows.append((box, shown | {key: peer(images[name], key, 0.25)[-1] for key in PEERS}))
    plot_crops(rows, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path())
    arguments = parser.parse_args()
    files = sorted(arguments.data.glob("images/kodim*.png"))
    images = {file.stem: Image.open(file).convert("RGB") for file in files}
    compare(images, arguments.out / "pictures.png")
    show_crops(images, arguments.out / "crops.jpg")


if __name__ == "__main__":
    main()

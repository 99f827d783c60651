"""A decoded picture into a file, with its colour and its transparency or not at all."""

from pathlib import Path

from PIL import Image, PngImagePlugin

# Each is saved with as little further loss as it allows.
FORMATS: dict[str, tuple[str, dict[str, object]]] = {
    ".png": ("PNG", {"compress_level": 3}),
    ".webp": ("WEBP", {"lossless": True, "exact": True}),
    ".bmp": ("BMP", {}),
    **dict.fromkeys([".ppm", ".pgm"], ("PPM", {})),
    **dict.fromkeys([".jpg", ".jpeg"], ("JPEG", {"quality": 98, "subsampling": 0})),
    **dict.fromkeys([".tif", ".tiff"], ("TIFF", {"compression": "tiff_lzw"})),
}
# Above this many pixels, a PNG is written with zlib's least effort, which is twice as fast.
LARGE = 2**22


def save_picture(image: Image.Image, path: Path) -> str:
    """As the format that the suffix names, or else as PNG. Returns the format."""
    kind, options = FORMATS.get(path.suffix.lower(), FORMATS[".png"])
    profile, chunks = image.info.get("icc_profile"), image.info.get("png_chunks", ())
    lost = {
        "transparency": image.has_transparency_data and kind in ("BMP", "PPM", "JPEG"),
        # WebP has no grey, and a grey profile would not fit its colours.
        "colour profile": profile
        and (kind in ("BMP", "PPM") or (kind, image.mode[0]) == ("WEBP", "L")),
        "colour space": chunks and kind != "PNG",
    }
    for what in filter(lost.get, lost):
        raise ValueError(f"{kind} cannot hold this picture's {what}: name a .png file")
    extra = PngImagePlugin.PngInfo()
    for chunk in chunks:
        extra.add(*chunk)
    if kind == "PNG" and image.width * image.height > LARGE:
        options = {"compress_level": 1}
    image.save(path, kind, **options, icc_profile=profile, pnginfo=extra)
    return kind

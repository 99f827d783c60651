"""`ibjax compress` and `ibjax decompress`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ibjax
from ibjax.cli.options import Force
from ibjax.cli.output import note, say, working
from ibjax.files import atomically, check_writable, is_stream

Out = Annotated[Path, Argument(help="The file to write.")]
OwnWeights = Annotated[Path | None, Option("--weights", help="From `ibjax pictures train`.")]
# Each is saved with as little further loss as it allows.
JPEG, TIFF = ("JPEG", {"quality": 98, "subsampling": 0}), ("TIFF", {"compression": "tiff_lzw"})
PICTURE_FORMATS: dict[str, tuple[str, dict]] = {
    ".png": ("PNG", {"compress_level": 3}),
    ".webp": ("WEBP", {"lossless": True}),
    ".bmp": ("BMP", {}),
    **dict.fromkeys([".ppm", ".pgm"], ("PPM", {})),
    **dict.fromkeys([".jpg", ".jpeg"], JPEG),
    **dict.fromkeys([".tif", ".tiff"], TIFF),
}


def read(file: Path) -> bytes:
    from ibjax.compress.archive import check_size

    check_size(file.stat().st_size)
    return file.read_bytes()


def check_replaceable(out: Path) -> None:
    """`ibjax compress --force *.txt` must not take the second file for its output."""
    from ibjax.compress.archive import SIGNATURE

    if out.exists() and not is_stream(out):
        with out.open("rb") as file:
            if file.read(len(SIGNATURE)) not in (SIGNATURE, b""):
                raise ValueError(f"{out} is not an ibjax archive, so --force does not replace it")


def compress(
    file: Annotated[Path, Argument(help="Any file. Tables and text gain the most.")],
    out: Out,
    bpp: Annotated[
        float | None, Option(help="Compress a picture with loss, to this many bits a pixel.")
    ] = None,
    layers: Annotated[
        int, Option(help="With several, a prefix of the archive gives a coarser picture.")
    ] = 1,
    weights: OwnWeights = None,
    recurrent: Annotated[
        bool, Option("--recurrent", help="Also try a recurrent network, trained on the file.")
    ] = False,
    coder: Annotated[
        str | None, Option(help="Use only this: table, context, recurrent, xz, bzip2 or ppmd.")
    ] = None,
    force: Force = False,
) -> None:
    """Compress a file without loss, or with --bpp a picture to a budget."""
    if bpp is None and (layers != 1 or weights):
        raise ValueError("--layers and --weights are for pictures: give --bpp too")
    if bpp is not None and (recurrent or coder):
        raise ValueError(
            "--recurrent and --coder are for compression without loss: leave out --bpp"
        )
    sources = [file, *filter(None, [weights])]
    check_writable(out, force, sources=sources)
    check_replaceable(out)
    with working("Compressing"):
        if bpp is None:
            archive = ibjax.compress.compress(read(file), recurrent=recurrent, coder=coder)
            coders = " and ".join(dict.fromkeys(ibjax.compress.coders_in(archive))) or "stored"
            how = f"by the {coders} coder"
        else:
            archive = ibjax.compress.compress_picture(file, bpp, layers=layers, weights=weights)
            how = "with loss"
    with atomically(out, force, sources=sources) as scratch:
        scratch.write_bytes(archive)
    (note if is_stream(out) else say)(f"{file.stat().st_size:,} bytes to {len(archive):,}, {how}")


def decompress(
    archive: Annotated[Path, Argument(help="From `ibjax compress`.")],
    out: Out,
    weights: OwnWeights = None,
    force: Force = False,
) -> None:
    """Restore a file byte for byte, or a picture: as PNG, or the format that OUT's suffix names."""
    from ibjax.compress.archive import PICTURES, version_of

    sources = [archive, *filter(None, [weights])]
    with atomically(out, force, sources=sources) as scratch, working("Decompressing"):
        if version_of(data := archive.read_bytes()) == PICTURES:
            image = ibjax.compress.decompress_picture(data, weights=weights)
            kind, options = PICTURE_FORMATS.get(out.suffix.lower(), PICTURE_FORMATS[".png"])
            image.save(scratch, kind, **options, icc_profile=image.info.get("icc_profile"))
            report = f"A picture of {image.width:,} × {image.height:,}, saved as {kind}"
        else:
            report = f"{scratch.write_bytes(ibjax.compress.decompress(data)):,} bytes restored"
    (note if is_stream(out) else say)(report)

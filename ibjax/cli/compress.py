"""`ibjax compress` and `ibjax decompress`."""

import contextlib
import io
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ibjax
from ibjax.cli.options import Force
from ibjax.cli.output import note, say, working
from ibjax.files import atomically, is_stream, take_after

SUFFIX, STANDARD = ".ibx", Path("-")
OwnWeights = Annotated[
    Path | None,
    Option("--weights", help="From `ibjax pictures train`."),
]
ToStdout = Annotated[bool, Option("--stdout", "-c", help="Write to standard output.")]


def read(file: Path) -> bytes:
    from ibjax.compress.archive import MAX_BYTES, check_size

    if file == STANDARD:
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    check_size(file.stat().st_size)
    return file.read_bytes()


def check_replaceable(out: Path) -> None:
    """`ibjax compress --force *.txt` must not take the second file for its output."""
    from ibjax.compress.archive import SIGNATURE

    if out != STANDARD and out.exists() and not is_stream(out):
        with out.open("rb") as file:
            if file.read(len(SIGNATURE)) not in (SIGNATURE, b""):
                raise ValueError(f"{out} is not an ibjax archive, so --force does not replace it")


def destination(file: Path, out: Path | None, to_stdout: bool) -> Path | None:
    """None if it is to be named after the file."""
    if to_stdout and out is not None:
        raise ValueError("name an output or pass --stdout, and not both")
    return STANDARD if to_stdout or (out is None and file == STANDARD) else out


@contextlib.contextmanager
def writing(out: Path, force: bool, file: Path, weights: Path | None) -> Iterator[Path]:
    """A scratch file that becomes `out`, with the mode and the times of `file`."""
    if out == STANDARD:
        with tempfile.TemporaryDirectory() as folder:
            yield (scratch := Path(folder, "out"))
            with scratch.open("rb") as content:
                shutil.copyfileobj(content, sys.stdout.buffer)
        return
    sources = [source for source in (file, weights) if source and source != STANDARD]
    like = file.stat() if file != STANDARD and not is_stream(file) and file.is_file() else None
    with atomically(out, force, sources=sources) as scratch:
        yield scratch
        if like:
            take_after(scratch, like)


def report(out: Path, text: str) -> None:
    (note if out == STANDARD or is_stream(out) else say)(text)


def compress(
    file: Annotated[Path, Argument(help="Any file, or - for standard input.")],
    out: Annotated[
        Path | None, Argument(help="By default FILE.ibx; - for standard output.")
    ] = None,
    bpp: Annotated[
        float | None, Option(help="Compress a picture with loss, to this many bits a pixel.")
    ] = None,
    quality: Annotated[
        float | None, Option(help="Or to this quality, 1 to 100, much as in JPEG. 100 is exact.")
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
    to_stdout: ToStdout = False,
    force: Force = False,
) -> None:
    """Compress a file without loss, or a picture with --bpp or --quality. FILE is kept."""
    is_picture = bpp is not None or quality is not None
    if not is_picture and (layers != 1 or weights):
        raise ValueError("--layers and --weights are for pictures: give --bpp too, or --quality")
    if is_picture and (recurrent or coder):
        raise ValueError(
            "--recurrent and --coder are for lossless compression: leave out --bpp and --quality"
        )
    out = destination(file, out, to_stdout) or Path(f"{file}{SUFFIX}")
    if out == STANDARD and sys.stdout.isatty() and not force:
        raise ValueError("an archive is not written to a terminal: redirect it, or name a file")
    with writing(out, force, file, weights) as scratch, working("Compressing"):
        check_replaceable(out)
        data = read(file)
        if is_picture:
            from ibjax.compress.pictures.codec import describe

            (content := io.BytesIO(data)).name = str(file)
            archive = ibjax.compress.compress_picture(
                content, bpp, quality=quality, layers=layers, weights=weights
            )
            how = describe(archive)
        else:
            archive = ibjax.compress.compress(data, recurrent=recurrent, coder=coder)
            coders = " and ".join(dict.fromkeys(ibjax.compress.coders_in(archive))) or "stored"
            how = f"by the {coders} coder"
        scratch.write_bytes(archive)
    report(out, f"{len(data):,} bytes to {len(archive):,}, {how}")


def restored_name(archive: Path, is_picture: bool) -> Path:
    """A picture gets a name of its own, since a lossy copy must not replace its original."""
    if archive.suffix.lower() != SUFFIX:
        raise ValueError(f"{archive} does not end in {SUFFIX}, so name the file to write")
    plain = archive.with_suffix("")
    return plain.with_name(f"{plain.stem}.decoded.png") if is_picture else plain


def check_archive(data: bytes, is_picture: bool, weights: Path | None) -> None:
    from ibjax.compress.archive import check_whole

    check_whole(data)  # A prefix of a progressive picture would decode.
    if is_picture:
        with warnings.catch_warnings(action="error", category=UserWarning):
            try:
                ibjax.compress.decompress_picture(data, weights=weights)
            except UserWarning as warning:
                raise ValueError(warning) from None
    else:
        ibjax.compress.decompress(data)


def decompress(
    archive: Annotated[Path, Argument(help="From `ibjax compress`, or - for standard input.")],
    out: Annotated[
        Path | None, Argument(help="By default ARCHIVE without .ibx; - for standard output.")
    ] = None,
    weights: OwnWeights = None,
    test: Annotated[
        bool, Option("--test", "-t", help="Decode and check the archive, and write nothing.")
    ] = False,
    to_stdout: ToStdout = False,
    force: Force = False,
) -> None:
    """Restore a file byte for byte, or a picture: as PNG, or the format that OUT's suffix names."""
    from ibjax.compress.archive import PICTURES, version_of

    data = sys.stdin.buffer.read() if archive == STANDARD else archive.read_bytes()
    is_picture = version_of(data) in PICTURES
    if test:
        if out is not None:
            raise ValueError("--test takes one archive, and writes nothing")
        check_archive(data, is_picture, weights)
        return say(f"{archive} is sound")
    out = destination(archive, out, to_stdout) or restored_name(archive, is_picture)
    with writing(out, force, archive, weights) as scratch, working("Decompressing"):
        if is_picture:
            from ibjax.compress.pictures.writing import save_picture

            image = ibjax.compress.decompress_picture(data, weights=weights)
            kind = save_picture(image, scratch)
            text = f"A picture of {image.width:,} × {image.height:,}, saved as {kind}"
        else:
            text = f"{scratch.write_bytes(ibjax.compress.decompress(data)):,} bytes restored"
    return report(out, text)

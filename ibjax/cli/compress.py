"""`ibjax compress` and `ibjax decompress`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ibjax
from ibjax.cli.options import Force
from ibjax.cli.output import say, working
from ibjax.files import atomically

Out = Annotated[Path, Argument(help="The file to write.")]


def read(file: Path) -> bytes:
    from ibjax.compress.archive import check_size

    check_size(file.stat().st_size)
    return file.read_bytes()


def compress(
    file: Annotated[Path, Argument(help="Any file. Tables and text gain the most.")],
    out: Out,
    recurrent: Annotated[
        bool, Option("--recurrent", help="Also try a recurrent network, trained on the file.")
    ] = False,
    coder: Annotated[
        str | None, Option(help="Use only this: table, context, recurrent, xz, bzip2 or ppmd.")
    ] = None,
    force: Force = False,
) -> None:
    """Compress a file without loss, by whichever coder makes it smallest."""
    with atomically(out, force) as scratch, working("Compressing"):
        data = read(file)
        archive = ibjax.compress.compress(data, recurrent=recurrent, coder=coder)
        scratch.write_bytes(archive)
    coders = " and ".join(dict.fromkeys(ibjax.compress.coders_in(archive))) or "stored"
    say(f"{len(data):,} bytes to {len(archive):,}, by the {coders} coder")


def decompress(
    archive: Annotated[Path, Argument(help="From `ibjax compress`.")],
    out: Out,
    force: Force = False,
) -> None:
    """Restore a compressed file, byte for byte."""
    with atomically(out, force) as scratch, working("Decompressing"):
        size = scratch.write_bytes(ibjax.compress.decompress(archive.read_bytes()))
    say(f"{size:,} bytes restored")

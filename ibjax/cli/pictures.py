"""`ibjax pictures train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import ibjax
from ibjax.cli.options import Checkpoint, Force, Seed, check_outputs
from ibjax.cli.output import reporter, say, working

app = Typer(help="The learned codec behind `ibjax compress --bpp`.", no_args_is_help=True)


@app.command()
def train(
    folder: Annotated[Path, Argument(help="Pictures, in it or in folders below it.")],
    out: Annotated[Path, Argument(help="Where to save the weights.")],
    steps: Annotated[int, Option(min=1)] = 1000,
    batch: Annotated[int, Option(min=1, help="The crops in each step.")] = 4,
    progressive: Annotated[bool, Option("--progressive", help="For several layers.")] = False,
    adversarial: Annotated[
        bool, Option("--adversarial", help="Train a generator of texture, for low rates.")
    ] = False,
    start: Annotated[Path | None, Option(help="Go on from these, not the shipped weights.")] = None,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Start from no weights.")] = False,
    seed: Seed = 0,
    checkpoint: Checkpoint = None,
    force: Force = False,
) -> None:
    """Train the codec on your own pictures."""
    check_outputs(out, checkpoint, force, *folder.rglob("*"), *filter(None, [start]))
    with working("Training"):
        weights = ibjax.compress.train_picture_codec(
            folder,
            steps=steps,
            batch=batch,
            progressive=progressive,
            adversarial=adversarial,
            start=start,
            from_scratch=from_scratch,
            seed=seed,
            progress=reporter(),
            checkpoint=checkpoint,
        )
    weights.save(out, force)
    say(f"Saved {out}, which archives know as {weights.name.hex()}")

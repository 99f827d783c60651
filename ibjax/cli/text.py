"""`ibjax text`: train a language model, score a text with it, and generate."""

import enum
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import ibjax
from ibjax.cli.opening import open_text
from ibjax.cli.options import Checkpoint, Encoding, Force, Seed, check_outputs
from ibjax.cli.output import reporter, say, working
from ibjax.files import atomically

app = Typer(help="Language models over words or bytes.", no_args_is_help=True)
TextFile = Annotated[Path, Argument(help="Plain text. For words, a sentence a line.")]
ModelFile = Annotated[Path, Argument(help="A model from `ibjax text train`.")]
LN2 = math.log(2)


class Kind(enum.StrEnum):
    ngram = enum.auto()
    recurrent = enum.auto()
    mixed = enum.auto()


def read(file: Path, by_bytes: bool, encoding: str) -> str | bytes:
    if by_bytes:
        return file.read_bytes()
    with open_text(file, encoding) as text:
        return text.read().removeprefix("\N{BYTE ORDER MARK}")


@app.command()
def train(
    file: TextFile,
    model: Annotated[Path, Argument(help="Where to save the model.")],
    kind: Annotated[Kind, Option(help="Mixed is the average of the other two.")] = Kind.ngram,
    unit: Annotated[str, Option(help="The tokens: word or byte.")] = "word",
    order: Annotated[int, Option(help="The n of an n-gram.")] = 5,
    epochs: Annotated[int, Option(help="A recurrent model's passes over the text.")] = 4,
    seed: Seed = 0,
    checkpoint: Checkpoint = None,
    force: Force = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Fit a language model to a text."""
    check_outputs(model, checkpoint, force, file)
    text, models = read(file, unit == "byte", encoding), []
    report = reporter(" bits a token", 1 / LN2)
    with working("Training"):
        if kind != Kind.recurrent:
            models.append(ibjax.sequence.ngram(text, order, unit=unit))
        if kind != Kind.ngram:
            models.append(
                ibjax.sequence.recurrent(
                    text,
                    unit=unit,
                    epochs=epochs,
                    seed=seed,
                    progress=report,
                    checkpoint=checkpoint,
                )
            )
    with atomically(model, force, sources=[file]) as scratch:
        (ibjax.sequence.mix(*models) if kind == Kind.mixed else models[0]).save(scratch)
    say(f"Saved {model}")


@app.command()
def score(
    model: ModelFile,
    file: TextFile,
    lines: Annotated[
        bool, Option("--lines", help="Score each line by itself, and print a row for each.")
    ] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Print a text's perplexity under a model."""
    found = ibjax.sequence.load(model)
    text = read(file, found.tokens is None, encoding)
    if lines:
        print("line\ttokens\tbits\tperplexity")
        for number, logs in enumerate(found.log_prob_by_line(text), 1):
            if len(logs):
                nats = -logs.sum(dtype=float)
                print(f"{number}\t{len(logs)}\t{nats / LN2:.3f}\t{math.exp(nats / len(logs)):.2f}")
        return
    logs = found.log_prob(text)
    nats = -logs.mean(dtype=float)
    unknown = "" if found.tokens is None else f"; {found.count_unknown(text):,} unknown words"
    each = f"perplexity {math.exp(nats):.2f}, {nats / LN2:.3f} bits each"
    say(f"{len(logs):,} tokens: {each}{unknown}")


@app.command()
def generate(
    model: ModelFile,
    prefix: Annotated[str, Option(help="The text to go on from.")] = "",
    length: Annotated[int, Option(min=1, help="How many tokens.")] = 50,
    temperature: Annotated[float, Option(help="At 0, always the most probable token.")] = 1.0,
    seed: Seed = 0,
) -> None:
    """Print text drawn from a model."""
    text = ibjax.sequence.load(model).generate(prefix, length, temperature=temperature, seed=seed)
    whole = (
        prefix + text.decode(errors="replace")
        if isinstance(text, bytes)
        else f"{prefix} {text}".lstrip(" ")
    )
    for line in whole.split("\n"):
        say(line)

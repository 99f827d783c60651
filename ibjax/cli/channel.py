"""`ibjax channel`: error rates of codes for the Gaussian channel, and training one."""

import enum
import itertools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import ibjax
from ibjax.cli import options, report
from ibjax.cli.output import print_table, reporter, say, working

app = Typer(help="Codes for the Gaussian channel with feedback.", no_args_is_help=True)
Decibels = list[float] | None


class Name(enum.StrEnum):
    learned = enum.auto()
    sk = enum.auto()
    convolutional = enum.auto()
    repetition = enum.auto()


def codes_at(names: list[Name], snr: float, feedback: float | None, weights: Path | None) -> dict:
    channel = ibjax.channel
    makers = {
        Name.learned: lambda: channel.load_feedback_code(feedback, snr_db=snr, path=weights),
        Name.sk: lambda: channel.schalkwijk_kailath(snr, feedback),
        Name.convolutional: channel.convolutional,
        Name.repetition: channel.repetition,
    }
    return {name.value: makers[name]() for name in names}


def finite(decibels: float) -> float | None:
    return None if decibels == math.inf else decibels


def shown(row: Mapping[str, object]) -> dict[str, object]:
    feedback = row["feedback_snr_db"]
    return {
        "code": row["code"],
        "SNR": f"{row['snr_db']:g}",
        "feedback": "inf" if feedback is None else f"{feedback:g}",
        "rate": f"{row['rate']:.1e}",
        "95%_interval": f"{row['low']:.1e}–{row['high']:.1e}",
        "errors": row["errors"],
        "bits": f"{row['bits']:.0e}",
        "power": f"{row['power']:.2f}",
    }


@app.command()
def rates(
    code: Annotated[
        list[Name] | None, Option(help="By default all. sk is Schalkwijk-Kailath. May repeat.")
    ] = None,
    snr: Annotated[Decibels, Option(help="In dB for each use: by default 0. May repeat.")] = None,
    feedback_snr: Annotated[
        Decibels, Option(help="In dB: by default 10, 20 and inf, which is noiseless. May repeat.")
    ] = None,
    weights: Annotated[Path | None, Option(help="From `ibjax channel train`.")] = None,
    errors: Annotated[int, Option(min=1, help="Stop at this many wrong bits.")] = 100,
    max_bits: Annotated[int, Option(min=1, help="Or at this many bits sent.")] = 10**7,
    seed: options.Seed = 0,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list of the results.")] = False,
    plot: Annotated[Path | None, Option(help="Draw them to this .png, .pdf or .svg file.")] = None,
    force: options.Force = False,
) -> None:
    """Simulate codes of 50 bits at rate 1/3, and print their bit error rates."""
    if plot:
        report.check_plot(plot, force, *filter(None, [weights]))
    snrs, feedbacks = [0.0], [10.0, 20.0, math.inf]
    if weights:
        own = ibjax.channel.load_feedback_code(path=weights)
        snrs, feedbacks = (
            [own.snr_db],
            [math.inf if own.feedback_snr_db is None else own.feedback_snr_db],
        )
    settings = itertools.product(snr or snrs, map(finite, feedback_snr or feedbacks))
    jobs, rows = {pair: codes_at(code or list(Name), *pair, weights) for pair in settings}, []
    with working("Simulating"):
        for (forward, back), codes in jobs.items():
            for name, one in codes.items():
                found = ibjax.channel.error_rate(
                    one, forward, back, errors=errors, max_bits=max_bits, seed=seed
                )
                rows.append(
                    {"code": name, "snr_db": forward, "feedback_snr_db": back} | found._asdict()
                )
    if plot:
        report.save_figure(lambda ax: ibjax.plot.error_rates(rows, ax), plot, force)
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    print_table(list(map(shown, rows)))
    if weights and set(jobs) != {(own.snr_db, own.feedback_snr_db)}:
        say("Away from the SNRs that it was trained for, a learned code's power is not 1.")


@app.command()
def train(
    out: Annotated[Path, Argument(help="Where to save the code.")],
    snr: Annotated[float, Option(help="In dB for each use.")] = 0,
    feedback_snr: Annotated[float, Option(help="In dB; inf is noiseless.")] = math.inf,
    steps: Annotated[int, Option(min=1)] = 10_000,
    seed: options.Seed = 0,
    checkpoint: options.Checkpoint = None,
    force: options.Force = False,
) -> None:
    """Train a feedback code for these SNRs."""
    options.check_outputs(out, checkpoint, force)
    with working("Training"):
        code = ibjax.channel.train_feedback_code(
            snr,
            finite(feedback_snr),
            steps=steps,
            seed=seed,
            progress=reporter(),
            checkpoint=checkpoint,
        )
    code.save(out, force)
    say(f"Saved {out}")

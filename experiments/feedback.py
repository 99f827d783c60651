"""The lecture's figures for feedback codes: error rate against feedback noise, and against SNR.

    python -m experiments.feedback [--out docs]

Codes for settings that are not shipped are trained here, briefly.
"""

import argparse
import time
from pathlib import Path

import jax
import numpy as np
from matplotlib.figure import Figure

from ibjax import channel, plot
from ibjax.channel import feedback as networks, learning
from ibjax.channel.channels import deviation

STEPS = 2000


def by_importance(code, batches=100):
    """For rates too low to simulate: with louder noise, and each error weighed down to match."""

    @jax.jit
    def wrong(messages, noise, heard, importance):
        received = networks.symbols_for(code.weights, messages, heard)[0] + noise
        chances = jax.nn.softmax(networks.logits_for(code.weights, received))
        errors = chances @ networks.signs_of(np.arange(8)) * networks.signs_of(messages) < 0
        return errors.mean(1) @ importance, errors.sum()

    noises = deviation(code.snr_db), deviation(code.feedback_snr_db)
    draws = learning.draws(30_000, *noises, np.random.default_rng(123))
    rates, counts = np.array([wrong(*next(draws)) for _ in range(batches)]).T
    return (
        f"{rates.mean():.1e} ± {2 * rates.std() / batches**0.5:.0e}, from {counts.sum():.0f} errors"
    )


def rows_at(snr, feedback, most):
    if snr == 0 and feedback in learning.SHIPPED:
        learned = channel.load_feedback_code(feedback)
        print(f"By importance sampling: {by_importance(learned)}")
    else:
        learned = channel.train_feedback_code(snr, feedback, steps=STEPS)
    codes = {
        "learned": learned,
        "Schalkwijk-Kailath": channel.schalkwijk_kailath(snr, feedback),
        "convolutional": channel.convolutional(),
        "repetition": channel.repetition(),
    }
    for name, code in codes.items():
        start = time.perf_counter()
        found = channel.error_rate(code, snr, feedback, errors=2000, max_bits=most)
        speed = found.bits / (time.perf_counter() - start)
        print(snr, feedback, name, found, f"{speed:.1e} bits a second", flush=True)
        yield {"code": name, "snr_db": snr, "feedback_snr_db": feedback} | found._asdict()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path())
    arguments = parser.parse_args()
    by_feedback = [row for feedback in (3, 10, 20, None) for row in rows_at(0, feedback, 10**8)]
    by_snr = [row for snr in (-3, -2, -1) for row in rows_at(snr, None, 2 * 10**7)]
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    plot.error_rates(by_feedback, left).set_title("At an SNR of 0 dB")
    plot.error_rates(by_snr + by_feedback[-4:], right).set_title("With noiseless feedback")
    figure.savefig(arguments.out / "feedback.png", dpi=100)


if __name__ == "__main__":
    main()

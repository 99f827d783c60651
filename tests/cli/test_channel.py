import json
from pathlib import Path

import pytest


def test_rates_are_printed_and_plotted(run):
    arguments = [
        "channel",
        "rates",
        "--code",
        "learned",
        "--code",
        "repetition",
        "--max-bits",
        "20000",
    ]
    code, out, _ = run(*arguments, "--json", "--plot", "rates.png")
    rates = {(row["code"], row["feedback_snr_db"]): row["rate"] for row in json.loads(out)}
    assert (code, len(rates)) == (0, 6)
    assert rates["learned", None] < rates["learned", 10] < rates["repetition", 10] / 5
    assert Path("rates.png").stat().st_size
    assert "95% interval" in run(*arguments)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rates --snr 2", "There are codes for 0 dB"),
        ("rates --weights t.csv", "not an ibjax model"),
        ("train t.csv", "exists"),
        ("train out --checkpoint ./out", "a file of its own"),
        ("train out --snr inf", "must be finite"),
    ],
)
def test_errors(run, arguments, message):
    code, _, errors = run("channel", *arguments.split())
    assert (code, message in errors) == (1, True)

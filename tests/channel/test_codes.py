import math

import jax
import numpy as np
import pytest
from scipy.stats import chi2, norm

from ibjax import channel
from ibjax.channel import learning, simulate

KEY = jax.random.key(0)
CODES = {
    "noiseless": (lambda: channel.load_feedback_code(None), None),
    "20 dB": (lambda: channel.load_feedback_code(20), 20),
    "10 dB": (lambda: channel.load_feedback_code(feedback_snr_db=10), 10),
    "sk": (lambda: channel.schalkwijk_kailath(0, 20), 20),
    "convolutional": (channel.convolutional, None),
}
BLOCKS = 4000


def draw(code, feedback_snr_db, blocks=BLOCKS):
    rng = np.random.default_rng(1)
    forward, feedback = rng.normal(size=(2, blocks, code.uses))
    scale = 0 if feedback_snr_db is None else 10 ** (-feedback_snr_db / 20)
    return rng.integers(2, size=(blocks, code.bits)), forward, scale * feedback


@pytest.fixture(params=CODES)
def case(request):
    make, feedback = CODES[request.param]
    return (code := make()), *draw(code, feedback)


def test_the_power_is_at_most_1(case):
    code, *inputs = case
    powers = np.square(code.encode(*inputs)).mean(1, dtype=float)
    assert code.uses <= 153
    assert 0.98 < powers.mean() <= 1 + 3 * powers.std() / BLOCKS**0.5


def test_no_symbol_depends_on_noise_that_has_not_been_fed_back(case):
    code, bits, *noises = case
    # Block b changes from column b on, which tries every column.
    later = np.arange(code.uses)[None] >= np.arange(BLOCKS)[:, None] % code.uses
    changed = code.encode(bits, *(noise + 3 * later for noise in noises)) != code.encode(
        bits, *noises
    )
    assert not (changed & ~np.pad(later, ((0, 0), (1, 0)))[:, :-1]).any()


def test_the_encoder_sees_only_the_sum_of_the_noises(case):
    code, bits, forward, feedback = case
    moved = np.random.default_rng(2).normal(size=forward.shape)
    symbols = code.encode(bits, forward, feedback)
    np.testing.assert_allclose(
        code.encode(bits, forward + moved, feedback - moved), symbols, atol=1e-3
    )
    uses_feedback = not isinstance(code, type(channel.convolutional()))
    for noises in (forward + moved, feedback), (forward, feedback + moved):
        assert (abs(code.encode(bits, *noises) - symbols).mean() > 0.1) == uses_feedback


def test_a_block_does_not_depend_on_its_batch():
    inputs = draw(code := channel.load_feedback_code(10), 10)
    alone = code.encode(*(array[-1] for array in inputs))
    np.testing.assert_allclose(alone, code.encode(*inputs)[-1], atol=1e-4)


@pytest.mark.parametrize(("feedback", "deepcode"), [(None, 2.1e-6), (20, 1.7e-5), (10, 2.5e-3)])
def test_shipped_codes_make_fewer_errors_than_deepcode(feedback, deepcode):
    code, bits = channel.load_feedback_code(feedback), 6 * 10**6
    assert channel.error_rate(code, 0, feedback, errors=5000, max_bits=bits).rate < deepcode


def test_repetition_has_its_closed_form_and_the_simulator_stops_on_errors():
    runs = [channel.error_rate(channel.repetition(), 3, errors=5000, seed=s) for s in range(20)]
    truth, found = norm.sf(math.sqrt(3 * 10**0.3)), runs[0]
    assert sum(run.low < truth < run.high < 1.07 * run.low for run in runs) >= 17
    assert 5000 <= found.errors < 7000
    assert found.block_rate == pytest.approx(1 - (1 - found.rate) ** 50, rel=0.05)
    assert channel.error_rate(channel.repetition(), 3, errors=5000) == found


def test_with_no_errors_it_stops_on_bits():
    found = channel.error_rate(channel.repetition(), 30, max_bits=10_000)
    assert (found.rate, found.low, found.bits) == (0, 0, 10_000)
    assert found.high == pytest.approx(-math.log(0.025) / 200)


def test_intervals_are_poissons_for_single_errors_and_cover_bursts():
    assert simulate.interval(7, 7, 1) == pytest.approx(chi2.ppf([0.025, 0.975], [14, 16]) / 2)
    rng = np.random.default_rng(0)
    runs = [rng.integers(1, 12, rng.poisson(20)) for _ in range(400)]
    bounds = np.array([simulate.interval(run.sum(), run @ run, run.max()) for run in runs])
    assert 0.94 < np.mean((bounds[:, 0] < 120) & (bounds[:, 1] > 120)) < 0.995


def test_schalkwijk_kailath_doubles_its_snr_in_each_use():
    code = channel.schalkwijk_kailath(0, bits=2)
    found = channel.error_rate(code, 0, errors=2000)
    assert found.low < 0.75 * norm.sf(math.sqrt(3 * 2**5 / 15)) < found.high


def test_the_convolutional_code_has_its_generators_and_decodes_to_the_likeliest_word():
    code, silence = channel.convolutional(), np.zeros(150)
    impulse = np.asarray(code.encode(np.arange(50) == 0, silence, silence) < 0).reshape(50, 3)
    assert ((1 << np.arange(7)[::-1]) @ impulse[:7]).tolist() == [0o133, 0o171, 0o165]
    bits, noise, _ = draw(code, None)
    received = code.encode(bits, noise, noise) + noise
    sent, found = (
        (code.encode(b, noise, noise) * received).sum(1) for b in (bits, code.decode(received))
    )
    # An exact decoder errs only for a word that is likelier than the one sent.
    assert np.mean(found < sent - 1e-3) < 0.3 * np.mean(found > sent + 1e-3)


def test_channels():
    bits = np.arange(100_000) % 2
    assert np.var(channel.gaussian(KEY, bits, 10) - bits) == pytest.approx(0.1, rel=0.02)
    assert np.mean(channel.binary_symmetric(KEY, bits, 0.2) != bits) == pytest.approx(
        0.2, abs=0.005
    )
    out = np.asarray(jax.jit(channel.erasure)(KEY, bits, 0.3))
    assert np.mean(out == -1) == pytest.approx(0.3, abs=0.005)
    assert (out == bits)[out >= 0].all()


def test_importance_restores_the_true_noise():
    _, noise, heard, importance = next(learning.draws(200_000, 2, 0.5, np.random.default_rng(0)))
    assert np.mean(noise**2) > 6
    assert np.mean(noise**2, 0) @ importance == pytest.approx(4, rel=0.01)
    assert np.mean((heard - noise) ** 2, 0) @ importance == pytest.approx(0.25, rel=0.01)


def test_training_beats_repetition_and_saves(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "CALIBRATION", (2**14, 2))
    channel.train_feedback_code(-1, 15, steps=150).save(tmp_path / "code.npz")
    code = channel.load_feedback_code(path=tmp_path / "code.npz")
    bits, forward, feedback = draw(code, 15)
    symbols = code.encode(bits, forward * 10**0.05, feedback)
    assert (code.snr_db, code.feedback_snr_db) == (-1, 15)
    assert np.mean(symbols**2) == pytest.approx(1, abs=0.03)
    assert np.mean(code.decode(symbols + forward * 10**0.05) != bits) < 0.8 * norm.sf(
        3**0.5 / 10**0.05
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda code, b, n: code.encode(b[:, 1:], n, n), r"bits must be \[blocks, 50\]"),
        (lambda code, b, n: code.encode(b - 1, n, n), "only 0 and 1, but has -1"),
        (lambda code, b, n: code.encode(b.astype(str), n, n), "only 0 and 1"),
        (lambda code, b, n: code.encode(b, n[:1], n), "as many blocks"),
        (lambda code, b, n: code.encode(b, n, n * np.nan), "feedback_noise must hold finite"),
        (lambda code, b, n: code.decode(b), r"received must be \[blocks, 153\]"),
        (lambda *_: channel.load_feedback_code(5), "noiseless .None., at 20 dB or at 10 dB"),
        (lambda *_: channel.load_feedback_code(snr_db=1), "There are codes for 0 dB"),
        (lambda code, *_: channel.error_rate(code, math.nan), "an SNR must be"),
        (lambda _, b, n: channel.erasure(KEY, b, 1.5), "chance must be a probability"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(channel.load_feedback_code(), np.zeros((2, 50), int), np.ones((2, 153)))

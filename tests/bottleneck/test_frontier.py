import jax
import numpy as np
import pytest

import ibjax
from tests import reference as ref

BSC = ref.bsc(0.1)
RATE, RELEVANCE = np.transpose([ref.bsc_point(0.1, d) for d in (0.5, 0.45, 0.3, 0.1, 0.001, 0)])
FULL = ref.entropy(ref.FUNCTION.sum(0))
CURVES = {
    "channel": (BSC, RATE, RELEVANCE),
    "x erased": (ref.with_erased(BSC, 0, 0.6), 0.6 * RATE, 0.6 * RELEVANCE),
    "y erased": (ref.with_erased(BSC, 1, 0.6), RATE - 0.4 * RELEVANCE, 0.6 * RELEVANCE),
    "function": (ref.FUNCTION, FULL * np.linspace(0, 1, 6), FULL * np.linspace(0, 1, 6)),
    "independent": (np.ones((2, 2)), np.zeros(2), np.zeros(2)),
}


@pytest.mark.parametrize(("joint", "rate", "relevance"), CURVES.values(), ids=CURVES)
def test_both_directions_follow_the_exact_curve_and_stop_at_saturation(joint, rate, relevance):
    found = ibjax.relevance_at(joint, [*rate, 9])
    np.testing.assert_allclose(found.relevance, [*relevance, relevance[-1]], atol=1e-4)
    np.testing.assert_allclose(found.rate, [*rate, rate[-1]], atol=1e-4)
    achieved = np.transpose([ref.scores(joint, encoder) for encoder in found.encoder])
    np.testing.assert_allclose(achieved, [found.rate, found.relevance], atol=1e-5)
    np.testing.assert_allclose(ibjax.rate_for(joint, relevance).rate, rate, atol=1e-3)


def test_no_solution_lies_above_the_function_and_lam_supports_it():
    joint = ref.random_joint(0)
    swept = ibjax.sweep(joint, np.linspace(0.6, 0.99, 24))
    found = ibjax.relevance_at(joint, np.linspace(0, 2, 40))
    np.testing.assert_allclose(
        ibjax.relevance_at(joint, swept.rate).relevance, swept.relevance, atol=2e-5
    )
    for lam, rate, relevance in zip(
        found.lam[::8], found.rate[::8], found.relevance[::8], strict=True
    ):
        best = float(ibjax.solve(joint, lam).objective)
        assert lam * relevance - (1 - lam) * rate == pytest.approx(best, abs=2e-5)


def test_efficiency_is_the_distance_from_the_closed_form():
    from scipy.optimize import brentq

    z_channel, optimal = np.array([[1, 0], [0.5, 0.5]]), 2 * ref.bsc(0.2)
    point = ref.scores(BSC, z_channel)
    above, beside = (
        ref.bsc_point(0.1, brentq(lambda d, i=i: ref.bsc_point(0.1, d)[i] - point[i], 0, 0.5))
        for i in (0, 1)
    )
    found = ibjax.efficiency(BSC, [z_channel, optimal])
    np.testing.assert_allclose(found.shortfall, [above[1] - point[1], 0], atol=2e-5)
    np.testing.assert_allclose(found.excess_rate, [point[0] - beside[0], 0], atol=4e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ibjax.relevance_at(BSC, [0.1, -0.1]), "rates contains negative"),
        (lambda: ibjax.relevance_at(BSC, []), "rates is empty"),
        (lambda: ibjax.rate_for(BSC, 0.6), r"above the limit, I\(X;Y\|Z\) = 0.531"),
        (lambda: ibjax.rate_for(BSC, 0.3, clusters=1), "pass more `clusters`"),
        (lambda: jax.jit(ibjax.relevance_at)(BSC, 0.3), "needs concrete input"),
    ],
)
def test_targets_out_of_reach(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_one_curve_serves_many_systems_as_the_definitions_say():
    joint = ref.random_joint(3, (12, 6, 1))
    whole, p_x = jax.device_get(ibjax.curve(joint)), joint.sum((1, 2))
    systems = [ref.random_encoder(seed, 12, 2 + seed) ** 4 for seed in range(6)]
    systems = [system / system.sum(1, keepdims=True) for system in systems]
    found = ibjax.efficiency(joint, systems, curve=whole)

    def information(a, b):
        p = np.einsum("x,xu,xv->uv", p_x, a, b)
        return ref.entropy(p.sum(0)) + ref.entropy(p.sum(1)) - ref.entropy(p)

    for i, system in enumerate(systems):
        behind = [(s.objective - ref.objective(joint, system, s.lam)) / s.lam for s in whole]
        best = np.asarray(whole[int(np.argmin(behind))].encoder, float)
        own = max(information(system, system), information(best, best))
        assert found.shortfall[i] == pytest.approx(min(behind), abs=1e-5)
        assert found.gnid[i] == pytest.approx(1 - information(system, best) / own, abs=1e-4)
        assert ibjax.gnid(joint, found.nearest[i], best) == pytest.approx(0, abs=1e-6)
    exact = ibjax.efficiency(joint, systems)
    np.testing.assert_allclose(found.shortfall, exact.shortfall, atol=2e-3)
    with pytest.raises(ValueError, match="not solved for this joint"):
        ibjax.efficiency(ref.random_joint(4, (12, 6, 1)), systems, curve=whole)

"""β, α and seeds mean the same wherever they are taken."""

import inspect

import jax
import numpy as np
import pytest

import ibjax
from ibjax.seeds import generator
from tests import reference as ref

JOINT, ENCODER = ref.random_joint(0), ref.random_encoder(0)
PACKAGES = ibjax, ibjax.info, ibjax.learn, ibjax.plot, ibjax.fixed_point


def test_whatever_takes_lam_takes_beta():
    found = [getattr(package, name) for package in PACKAGES for name in package.__all__]
    found += [getattr(ibjax.paper, name) for name in ("step", "best_response", "surrogate")]
    takers = [f for f in found if inspect.isfunction(f) or hasattr(f, "fit")]
    arguments = {f: set(inspect.signature(f).parameters) for f in takers}
    with_lam = {f for f, names in arguments.items() if names & {"lam", "lams"}}
    assert len(with_lam) > 15
    assert [f for f in with_lam if not arguments[f] & {"beta", "betas"}] == []


def test_beta_meets_the_closed_form():
    found = ibjax.sweep(ref.bsc(0.1), betas=[0, 2, 3, np.inf])
    np.testing.assert_allclose(found.beta, [0, 2, 3, np.inf], rtol=1e-6)
    np.testing.assert_allclose(found.rate, [0, 0.696433, 0.948951, 1], atol=1e-4)
    traced = jax.jit(lambda beta: ibjax.objective(JOINT, ENCODER, beta=beta))(4.0)
    assert traced == pytest.approx(ref.objective(JOINT, ENCODER, 0.8), abs=1e-6)
    with pytest.raises(ValueError, match="not both"):
        ibjax.solve(JOINT, 0.8, beta=4)
    with pytest.raises(ValueError, match="beta must be at least 0"):
        ibjax.solve(JOINT, beta=-1)
    with pytest.raises(TypeError, match="pass lams or betas"):
        ibjax.sweep(JOINT)


def test_alpha_reaches_every_analysis():
    joint, soft = ref.bsc(0.1), 2 * ref.bsc(0.2)
    # At α = 0 the rate is H(U), and the only optima are the constant encoder and the identity.
    whole = ibjax.curve(joint, alpha=0)
    assert set(np.round(whole.rate, 4).tolist()) == {0, 1}
    assert ibjax.transitions(joint, alpha=0).beta == pytest.approx([1 / (1 - ref.h(0.1))], abs=0.01)
    relevance = ref.bsc_point(0.1, 0.2)[1]
    assert ibjax.objective(joint, soft, 0.75, alpha=0) == pytest.approx(0.75 * relevance - 0.25)
    for curve in None, whole:
        found = ibjax.efficiency(joint, soft, alpha=0, curve=curve)
        assert found.shortfall == pytest.approx(1 - ref.h(0.1) - relevance, abs=1e-5)
    verdicts = [ibjax.crosscheck(joint, np.eye(2), 0.68, alpha=alpha).agrees for alpha in (0, 1)]
    assert verdicts == [True, False]


def test_a_key_is_its_integer_traced_or_not():
    def climbed(seed):
        return ibjax.chechik_tishby(JOINT, 0.9, 0.5, 3, seed=seed).encoder

    keys = jax.vmap(jax.random.key)(np.arange(2, 4))
    for seed in keys[1], jax.random.PRNGKey(3):
        np.testing.assert_array_equal(climbed(seed), climbed(3))
    assert not np.array_equal(climbed(2), climbed(3))

    def second_draw(seed):
        rng = generator(seed, 1)
        return rng.random(3) * rng.standard_normal(3)

    np.testing.assert_allclose(jax.vmap(second_draw)(keys), list(map(second_draw, (2, 3))), 1e-6)
    best = jax.jit(lambda key: ibjax.ascend(ref.bsc(0.1), beta=3, seed=key).rate)(keys[0])
    assert best == pytest.approx(0.948951, abs=1e-3)
    with pytest.raises(ValueError, match="one JAX key"):
        climbed(keys)
    with pytest.raises(ValueError, match="needs a concrete seed"):
        jax.jit(lambda key: ibjax.curve(JOINT, seed=key))(keys[0])


def test_the_solver_maps_over_keys_and_the_batch_becomes_a_frame():
    keys, lams = jax.random.split(jax.random.key(0), 2), [0.9, 0.6, 0.8]
    batch = jax.vmap(lambda key: ibjax.sweep(JOINT, lams, seed=key))(keys)
    frame, alone = batch.to_frame(), ibjax.sweep(JOINT, lams, seed=keys[1])
    assert frame.index.tolist() == [(key, lam) for key in range(2) for lam in range(3)]
    np.testing.assert_allclose(frame.loc[1].objective, alone.objective, atol=1e-5)
    np.testing.assert_allclose(batch[1].encoder, alone.encoder, atol=0.01)


def test_keys_seed_the_other_packages():
    key, frame = jax.random.key(5), np.random.default_rng(0).integers(2, size=(60, 3))
    network = ibjax.graph.chow_liu(frame)
    assert network.sample(20, key).equals(network.sample(20, 5))
    assert not network.sample(20, key).equals(network.sample(20, 6))
    counts = [[30, 10], [10, 30]]
    assert ibjax.noise_floor(counts, 1, seed=key) == ibjax.noise_floor(counts, 1, seed=5)
    assert ibjax.learn.WordClusters(random_state=key)._seed() == (
        ibjax.learn.WordClusters(random_state=5)._seed()
    )

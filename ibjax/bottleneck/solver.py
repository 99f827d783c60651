"""`solve` and `sweep`."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jax.sharding import Mesh

from ibjax.arrays import Numbers, is_traced
from ibjax.bottleneck import inputs
from ibjax.bottleneck.gradients import with_derivatives
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.problem import make_problem
from ibjax.bottleneck.kernel.table import Joint3, flatten
from ibjax.bottleneck.optimise import Request, iterate_plainly, optimise
from ibjax.bottleneck.runtime import sizes
from ibjax.bottleneck.runtime.flow import fetch
from ibjax.bottleneck.runtime.mesh import WHOLE, as_mesh, place
from ibjax.bottleneck.search import settings
from ibjax.bottleneck.solution import Solution, solution_of, void_unless, with_labels, with_table
from ibjax.info.sparse import is_sparse
from ibjax.inputs import as_count
from ibjax.programs import device_of, outside_transforms, standard_promotion
from ibjax.seeds import Seed, as_seed, as_seed_or_tracer

MAX_STEPS = 20_000

type Extras = tuple[Array | None, Array | None]  # the start, and the seed if it is traced


def solve(
    joint: JointLike,
    lam: NumbersLike | None = None,
    clusters: int | None = None,
    *,
    beta: NumbersLike | None = None,
    alpha: float = 1.0,
    start: NumbersLike | None = None,
    max_steps: int = MAX_STEPS,
    seed: Seed = 0,
    mesh: Mesh | None = None,
) -> Solution:
    """The encoder P(u|x) that maximises f = λ·I(Y;U|Z) − (1−λ)·I(X;U|Z).

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        lam: λ in [0, 1].
        clusters: |U|. By default |X|, which is always enough.
        beta: β = λ/(1−λ), in place of `lam`.
        alpha: below 1, the generalised bottleneck, whose rate is H(U|Z) − α·H(U|X); at 0, the
            deterministic one.
        start: an encoder [X, U]. If given, there is no search: the paper's plain iteration runs
            from it, to whichever fixed point that leads to.
        max_steps: the most steps of a fixed-point solve.
        seed: for the search's random choices: an integer or a JAX key.
        mesh: a JAX mesh with an axis "lam", an axis "rows" or both, to spread the work over.

    Returns:
        A `Solution`, with the encoder [X, U] and its scores in bits.

    Examples:
        >>> solution = solve([[9, 1], [1, 9]], 0.75)
        >>> round(float(solution.rate), 3), round(float(solution.relevance), 3)
        (0.949, 0.517)
    """
    device = device_of(inputs.arrays_in(joint, lam, beta, start))
    p_xyz, labels = inputs.as_joint(joint, keep_sparse=True)
    lam = inputs.as_single_lam(inputs.lam_or_beta(lam, beta), p_xyz.dtype)
    request = request_for(p_xyz, clusters, alpha, max_steps, seed, mesh, device)
    solution = solve_checked(p_xyz, lam, start, clusters, request)
    return with_labels(solution, labels)


def sweep(
    joint: JointLike,
    lams: NumbersLike | None = None,
    clusters: int | None = None,
    *,
    betas: NumbersLike | None = None,
    alpha: float = 1.0,
    start: NumbersLike | None = None,
    max_steps: int = MAX_STEPS,
    seed: Seed = 0,
    mesh: Mesh | None = None,
) -> Solution:
    """`solve` at every λ, along a leading axis in the order of `lams`.

    The λ share their finds, so this is far faster than solving each alone, and no λ's encoder is
    beaten by another's. A cluster keeps its column from one λ to the next. From a `start`, each λ
    runs on its own.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        lams: [L], each in [0, 1], in any order.
        clusters: as in `solve`.
        betas: [L], in place of `lams`.
        alpha: as in `solve`.
        start: as in `solve`.
        max_steps: as in `solve`.
        seed: as in `solve`.
        mesh: as in `solve`.

    Returns:
        A `Solution`, with the encoders [L, X, U] and their scores [L] in bits.

    Examples:
        >>> sweep([[9, 1], [1, 9]], [0.5, 0.75, 1.0]).relevance.round(3)
        Array([0.   , 0.517, 0.531], dtype=float32)
    """
    device = device_of(inputs.arrays_in(joint, lams, betas, start))
    p_xyz, labels = inputs.as_joint(joint, keep_sparse=True)
    lams = inputs.as_lams(inputs.lam_or_beta(lams, betas, "s"), p_xyz.dtype, "lams")
    if lams.ndim != 1 or not lams.size:
        raise ValueError(f"lams must be a list of at least one λ, but has shape {lams.shape}")
    request = request_for(p_xyz, clusters, alpha, max_steps, seed, mesh, device)
    solution = solve_checked(p_xyz, lams, start, clusters, request)
    return with_labels(solution, labels)


def request_for(
    p_xyz: Joint3,
    clusters: int | None,
    alpha: float = 1.0,
    max_steps: int = MAX_STEPS,
    seed: Seed = 0,
    mesh: Mesh | None = None,
    device: jax.Device | None = None,
) -> Request:
    if (mesh := as_mesh(mesh)) is not None and mesh.size == 1:
        device, mesh = mesh.devices.item(), None
    return Request(
        inputs.as_clusters(clusters, p_xyz),
        inputs.as_alpha(alpha),
        min(as_count(max_steps, "max_steps"), 2**30),  # Steps are counted in int32.
        as_seed_or_tracer(seed),
        mesh,
        device or device_of(),
        settings.SETTINGS,
    )


def solve_checked(
    p_xyz: Joint3, lams: Numbers, start: NumbersLike | None, clusters: int | None, request: Request
) -> Solution:
    """The solution at one λ or a vector of them."""
    encoder = None if start is None else inputs.as_start(start, clusters, p_xyz)
    if encoder is not None:
        request = request._replace(clusters=encoder.shape[1])
    if not is_traced(p_xyz, lams, encoder, request.seed):
        return solve_concrete(p_xyz, lams, encoder, request)
    if is_sparse(p_xyz):
        fixed_seed = request._replace(seed=as_seed(request.seed))

        # A sparse table is no JAX value, so it is closed over.
        def on_sparse(_: None, lams: Array, start: Array | None) -> Solution:
            return solve_if_valid(p_xyz, lams, (start, None), fixed_seed)

        fixed = make_problem(flatten(p_xyz), lams.dtype, request.alpha)
        solution = with_derivatives(on_sparse, request.alpha, fixed)(None, lams, encoder)
        return with_table(solution, p_xyz, request.alpha)

    # A request is static, so a traced seed travels beside the start.
    key = None
    if is_traced(request.seed):
        key, request = request.seed, request._replace(seed=0)

    def on_dense(p_xyz: Array, lams: Array, extras: Extras) -> Solution:
        # Under an eager `grad` they were traced when checked, and are concrete here.
        is_concrete = key is None and not is_traced(p_xyz, lams, extras)
        if is_concrete and inputs.is_valid(*fetch((p_xyz, lams))).all():
            found = solve_concrete(*fetch((p_xyz, lams, extras[0])), request)
            return dataclasses.replace(found, table=None, p_u=None, alpha=1.0)
        return solve_traced(p_xyz, lams, extras, request)

    solution = with_derivatives(on_dense, request.alpha)(p_xyz, lams, (encoder, key))
    return with_table(solution, p_xyz, request.alpha)


def run(p_xyz: Joint3, lams: Numbers, start: Numbers | None, request: Request) -> Solution:
    if start is None:
        return solution_of(optimise(p_xyz, lams.ravel(), request), lams)
    return solution_of(iterate_plainly(p_xyz, lams.ravel(), start, request), lams)


def solve_concrete(
    p_xyz: Joint3, lams: Numbers, start: Numbers | None, request: Request
) -> Solution:
    """Steered from the host, and so outside any `jit` or mesh that the caller may be in."""
    with outside_transforms():
        with jax.default_device(request.device):
            solution = with_table(run(p_xyz, lams, start, request), p_xyz, request.alpha)
        if request.mesh is not None:
            return place(request.mesh, WHOLE, solution)
        return jax.device_put(solution, None if request.device == device_of() else request.device)


@standard_promotion()
def solve_if_valid(p_xyz: Joint3, lams: Array, extras: Extras, request: Request) -> Solution:
    """Traced input cannot raise an error. Where it is bad, an easy stand-in is solved instead."""
    valid = inputs.is_valid(p_xyz.data if is_sparse(p_xyz) else p_xyz, lams)
    if (start := extras[0]) is not None:
        valid &= (start >= 0).all() & (abs(start.sum(1) - 1) <= inputs.ROW_SUM_ERROR).all()
    if not is_sparse(p_xyz):
        p_xyz = jnp.where(valid.any(), p_xyz, 1 / p_xyz.size)

    def on(device: jax.Device) -> Solution:
        @jax.jit
        @standard_promotion()
        def solver(p: Array | None, lams: Array, extras: Extras) -> Solution:
            start, key = extras
            own = request._replace(device=device, seed=request.seed if key is None else key)
            return run(p_xyz if p is None else p, lams, start, own)

        # Under `vmap` every branch runs for every table, which a CPU has no spare width to hide.
        mapped = solver if sizes.is_accelerator(device) else sequential_vmap(solver)
        return mapped(None if is_sparse(p_xyz) else p_xyz, jnp.where(valid, lams, 0), extras)

    if jax.default_backend() == "cpu":
        solution = on(request.device)
    else:
        # Where traced work will run is known only when it is compiled.
        cpu, other = jax.local_devices(backend="cpu")[0], jax.local_devices()[0]
        solution = lax.platform_dependent(cpu=lambda: on(cpu), default=lambda: on(other))
    return void_unless(valid, dataclasses.replace(solution, lam=lams))


solve_traced = jax.jit(solve_if_valid, static_argnames="request")

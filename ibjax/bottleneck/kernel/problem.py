"""The problem, laid out for a device, and the one loop over its rows.

    rate = H(U|Z) − α·H(U|X)        relevance = H(U|Z) − H(U|Y,Z)

Each pair (y, z) is one column c. The solver's state is the small *cluster table* p(u,c), [U, C]:
all that an update needs to know about an encoder. Inside the solver an encoder P(u|x) is laid out
[U, X], which is far faster on a CPU than [X, U].
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.arrays import Numbers, Scalar, namespace
from ibjax.bottleneck.kernel import segments
from ibjax.bottleneck.kernel.segments import Matrix, Segments
from ibjax.bottleneck.kernel.table import Table, per, scale_rows, total
from ibjax.bottleneck.runtime.mesh import Sharding
from ibjax.bottleneck.runtime.sizes import SizeClass, resize
from ibjax.info.sparse import from_cells, is_sparse
from ibjax.info.units import TINY
from ibjax.programs import Options, Program

if TYPE_CHECKING:
    from scipy.sparse import csr_array


# The matrix that adds columns up by task is sparse if it has more entries than this.
MOST_DENSE_TASK_CELLS = 2**20
# Up to this many columns, one product with a square matrix is faster than two with narrow ones.
FEW_COLUMNS = 48
# As measured, a row's softmax and a sparse table's non-zero each take as long as this many cells.
SOFTMAX_COST, SPARSE_CELL_COST = 16, 8


class Rows(NamedTuple):
    p_x: Numbers  # [X]
    joint: Matrix  # p(x,c), [X, C]
    given_x: Matrix  # p(c|x), [C, X]
    task_given_x: Matrix  # p(z|x), [Z, X]


class Problem(NamedTuple):
    rows: Rows
    p_c: Numbers  # [C]
    per_c: Numbers  # 1/p(c)
    per_z: Numbers  # 1/p(z) for each column's task, [C]
    to_task: Matrix  # 1 where a column belongs to a task, [C, Z]
    same_task: tuple[Matrix, ...]  # their product is 1 where two columns share a task, [C, C]
    counted: Numbers  # 1 for the columns that add up to p(z), [C]: all but for Chechik and Tishby
    weights: Numbers  # of each column in the relevance, [C]: 1 but for Chechik and Tishby
    task_weight: Numbers  # Σ weights·p(c), likewise
    alpha: Numbers
    row_count: Numbers  # the rows after these are padding
    clusters: Numbers  # the most that an encoder may use
    size: SizeClass
    sharding: Sharding = Sharding()


def make_problem(
    table: Table,
    dtype: np.dtype,
    alpha: Scalar = 1.0,
    size: SizeClass | None = None,
    row_count: Scalar | None = None,
    clusters: Scalar | None = None,
    shards: int = 1,
) -> Problem:
    """Pad a table to a size class, by default its own shape. Host arrays stay on the host."""
    rows, columns, tasks = table.shape
    size = size or SizeClass(rows, columns, tasks, clusters=rows, tile=rows)
    xp, p_x = namespace(table.by_task), table.p_x
    p_c, p_z = total(table.joint), total(table.by_task)

    def padded(array: Numbers, *shape: int) -> Numbers:
        return resize(array.astype(dtype), *shape)

    def matrix(joint: Numbers | csr_array, width: int, transpose: bool) -> Matrix:
        if is_sparse(joint):
            return segments.by_shard(joint.astype(dtype), (size.rows, width), shards, transpose)
        return padded(joint.T, width, size.rows) if transpose else padded(joint, size.rows, width)

    def given_x(joint: Numbers | csr_array, average: Numbers, width: int) -> Matrix:
        profiles = scale_rows(joint, per(p_x))
        if not is_sparse(joint):
            # A row without mass is treated as an average one, so that it gets a sensible code.
            profiles = xp.where(p_x[:, None] < TINY, average[None].astype(dtype), profiles)
        return matrix(profiles, width, transpose=True)

    return Problem(
        Rows(
            padded(p_x, size.rows),
            matrix(table.joint, size.columns, transpose=False),
            given_x(table.joint, p_c, size.columns),
            given_x(table.by_task, p_z, size.tasks),
        ),
        padded(p_c, size.columns),
        padded(per(p_c), size.columns),
        padded(per(p_z)[table.task_of], size.columns),
        *task_matrices(table.task_of, size, dtype),
        counted=np.ones(size.columns, dtype),
        weights=np.ones(size.columns, dtype),
        task_weight=np.ones((), dtype),
        alpha=namespace(alpha).asarray(alpha, dtype),
        row_count=xp.asarray(rows if row_count is None else row_count, np.int32),
        clusters=xp.asarray(size.clusters if clusters is None else clusters, np.int32),
        size=size,
    )


def step_cost(problem: Problem) -> int:
    """The work of one step for one cluster, in products of a dense table's cells."""
    if isinstance(problem.rows.joint, Segments):
        return SPARSE_CELL_COST * problem.rows.joint.values.size
    return len(problem.rows.p_x) * (len(problem.p_c) + SOFTMAX_COST)


def cpu_options(problem: Problem) -> Options:
    """A standard class's loops are so short that full optimisation only takes longer to compile."""
    options: Options = {"xla_cpu_prefer_vector_width": 512}
    return options | {"xla_backend_optimization_level": 1} if problem.size.standard else options


def kernel_program[Result](function: Callable[..., Result]) -> Program[Result]:
    """A kept program whose first argument is a `Problem`."""
    return Program(function, cpu_options)


def at_width[Result](widths: list[int], needed: Array, function: Callable[[int], Result]) -> Result:
    """`function(width)` at the first width that is enough, so that time follows live clusters."""
    choice = sum((needed > width).astype(np.int32) for width in widths[:-1])
    return lax.switch(choice, [functools.partial(function, width) for width in widths])


def task_matrices(
    task_of: np.ndarray, size: SizeClass, dtype: np.dtype
) -> tuple[Matrix, tuple[Matrix, ...]]:
    shape = size.columns, size.tasks
    if size.columns * size.tasks > MOST_DENSE_TASK_CELLS:
        ones = from_cells(np.ones(len(task_of), dtype), (np.arange(len(task_of)), task_of), shape)
        to_task = segments.from_sparse([ones])
        return to_task, (to_task, segments.from_sparse([ones.T]))
    ones = resize((task_of[:, None] == np.arange(size.tasks)).astype(dtype), *shape)
    return ones, (ones @ ones.T,) if size.columns <= FEW_COLUMNS else (ones, ones.T.copy())


def matmul(a: Numbers, b: Matrix) -> Array:
    """a @ b, where b may be sparse."""
    if isinstance(b, Segments):
        return segments.times(jnp.asarray(a), b)
    # A GPU would otherwise multiply float32 with ten bits of mantissa.
    return jnp.matmul(a, b, precision=lax.Precision.HIGHEST)


def over_rows[Sums, ByRow](
    problem: Problem, function: Callable[..., tuple[Sums, ByRow]], *by_row: Numbers
) -> tuple[Sums, ByRow]:
    """`sums, by_row = function(rows, *by_row)` for all the rows, one tile at a time.

    The sums are added up over the tiles, and over the devices that share the rows. Arrays that
    are by row have X as their first axis.
    """
    tile, capacity = problem.size.tile, len(problem.rows.p_x)

    def on_tile(first: Array) -> tuple[Sums, ByRow]:
        def cut(array: Matrix, axis: int = 0) -> Array:
            array = jnp.asarray(array)  # A sparse table has a single tile.
            return lax.dynamic_slice_in_dim(array, first, tile, axis, allow_negative_indices=False)

        rows = Rows(*map(cut, problem.rows, (0, 0, 1, 1), strict=True))
        return function(rows, *map(cut, by_row))

    def add_tile(number: Array, so_far: tuple[Sums, ByRow]) -> tuple[Sums, ByRow]:
        def paste(whole: Array, part: Array) -> Array:
            return lax.dynamic_update_slice_in_dim(
                whole, part, number * tile, 0, allow_negative_indices=False
            )

        sums, parts = tiled(number * tile)
        return jax.tree.map(jnp.add, so_far[0], sums), jax.tree.map(paste, so_far[1], parts)

    if tile >= capacity:
        sums, wholes = function(problem.rows, *by_row)
    else:
        tiled = jax.jit(on_tile, inline=True)  # So that it is traced only once.
        sums, parts = tiled.eval_shape(problem.row_count * tile)
        sums = jax.tree.map(lambda like: jnp.zeros(like.shape, like.dtype), sums)
        wholes = jax.tree.map(lambda a: jnp.zeros((capacity, *a.shape[1:]), a.dtype), parts)
        tiles = jnp.minimum(lax.div(problem.row_count + tile - 1, np.int32(tile)), capacity // tile)
        sums, wholes = lax.fori_loop(np.int32(0), tiles, add_tile, (sums, wholes))
    return lax.psum(sums, problem.sharding.row_axes), wholes


def sum_over_rows[Sums](problem: Problem, function: Callable[..., Sums], *by_row: Numbers) -> Sums:
    return over_rows(problem, lambda *tile: (function(*tile), None), *by_row)[0]


def for_each_row[ByRow](
    problem: Problem, function: Callable[..., ByRow], *by_row: Numbers
) -> ByRow:
    return over_rows(problem, lambda *tile: (None, function(*tile)), *by_row)[1]

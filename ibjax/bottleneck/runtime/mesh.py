"""Spreading the work over a mesh of devices: λ along one axis, the rows of X along the other."""

import dataclasses

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

LAM, ROWS = "lam", "rows"
WHOLE, BY_LAM, BY_ROW = PartitionSpec(), PartitionSpec(LAM), PartitionSpec(ROWS)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Sharding:
    mesh: Mesh | None = None
    row_axes: tuple[str, ...] = ()  # inside `shard_map`: along these, other devices have more rows

    def along(self, axis: str) -> int:
        return 1 if self.mesh is None else self.mesh.shape[axis]


def as_mesh(mesh: Mesh | None) -> Mesh | None:
    """With both axes, and left to the compiler outside `shard_map`, whatever the user's was."""
    if mesh is None:
        return None
    names = mesh.axis_names if isinstance(mesh, Mesh) else ()
    if not names or not set(names) <= {LAM, ROWS}:
        raise ValueError(
            f"mesh must be a JAX mesh whose axes are named 'lam' or 'rows', as from "
            f"jax.make_mesh((2, 4), ('lam', 'rows')), but is {mesh!r}"
        )
    devices = mesh.devices.T if names[0] == ROWS else mesh.devices
    return Mesh(devices.reshape(mesh.shape.get(LAM, 1), -1), (LAM, ROWS))


def place[Arrays](mesh: Mesh, specs: object, arrays: Arrays) -> Arrays:
    """Give each device its part of host arrays that every process holds whole."""

    def one(spec: PartitionSpec, array: np.ndarray) -> jax.Array:
        whole = np.asarray(array)
        return jax.make_array_from_callback(
            whole.shape, NamedSharding(mesh, spec), whole.__getitem__
        )

    return jax.tree.map(lambda s, part: jax.tree.map(lambda a: one(s, a), part), specs, arrays)

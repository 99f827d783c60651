"""Compiled programs that are kept, in memory and in the user's cache folder.

JAX's own persistent cache saves compiling but not tracing, and is a global setting. A `Program`
is found by its name and the shapes of its arguments, so a new process does neither.
"""

import contextlib
import copyreg
import dataclasses
import functools
import hashlib
import operator
import os
import pickle
import platform
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

import jax
import jaxlib
import numpy as np
from jax.experimental import serialize_executable
from jax.extend import backend
from jax.stages import Compiled
from jax.tree_util import PyTreeDef
from jaxlib import xla_client

from ibjax import cache
from ibjax.threads import Pool

Options = dict[str, str | int | bool]

# A loaded program holds up to a thousand mapped regions, and Linux allows a process 65,530.
MOST_IN_MEMORY = 40
# Autotuning takes ten seconds a program and gains nothing on products this small. Atomic sums
# would make each call's answer a little different.
GPU_OPTIONS: Options = {
    "xla_gpu_autotune_level": 0,
    "xla_gpu_enable_triton_gemm": False,
    "xla_gpu_exclude_nondeterministic_ops": True,
}
HOST_TYPES = np.ndarray, np.generic, int, float

# jax 0.12 pickles its one default layout as a copy, which then equals nothing, so that a loaded
# program's results would break derivatives. This pickles it by its name.
if repr(LAYOUT := getattr(jax.typeof(0.0), "layout", None)) == "AutoLayout":
    copyreg.pickle(type(LAYOUT), repr)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Static:
    """An argument that a program is compiled for."""

    value: int


class Signature(NamedTuple):
    """All that tells one compiled form of a function from another, within a process."""

    structure: PyTreeDef
    leaves: tuple[Hashable, ...]  # the shape and dtype of each array, or a Python number's type
    device: jax.Device
    x64: bool


@contextlib.contextmanager
def standard_promotion() -> Iterator[None]:
    """A user's strict settings are for their own code, and must not change or break ours."""
    with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
        yield


@contextlib.contextmanager
def outside_transforms() -> Iterator[None]:
    """Compute on concrete values now, even if the caller is being traced or has set a mesh."""
    with jax.core.eval_context(), jax.set_mesh(None):
        yield


def is_jit_disabled() -> bool:
    return jax.config.jax_disable_jit


def device_of(*values: object) -> jax.Device:
    """Where JAX would run on these: where a committed array lies, or else the default device."""
    for leaf in jax.tree.leaves(values):
        if isinstance(leaf, jax.Array) and not isinstance(leaf, jax.core.Tracer) and leaf.committed:
            return min(leaf.sharding.addressable_devices, key=operator.attrgetter("id"))
    default = jax.default_device.value
    return default if isinstance(default, jax.Device) else jax.local_devices(backend=default)[0]


class Program[Result]:
    """`jax.jit(function)`, but compiled once on each machine.

    Arguments are arrays, Python numbers, or pytrees of them. What is static goes in a pytree's
    metadata, whose `repr` must tell it apart. `cpu_options` gives the options of XLA's CPU
    compiler for the first argument. If it `donates`, it may write over that argument.
    """

    def __init__(
        self,
        function: Callable[..., Result],
        cpu_options: Callable[..., Options] | None = None,
        donates: bool = False,
    ) -> None:
        self.function, self.cpu_options = standard_promotion()(function), cpu_options
        self.donated = (0,) if donates else ()
        self.jitted = jax.jit(self.function, donate_argnums=self.donated)
        self.name = f"{function.__module__}.{function.__qualname__}"
        self.__doc__ = function.__doc__

    def __call__(self, *args: object) -> Result:
        return self.ready_for(*args)(*args)

    def ready_for(self, *args: object) -> Callable[..., Result]:
        """The program for arguments like these. A tight loop can then skip looking for it."""
        compiled = self.prepare(*args)
        return self.jitted if compiled is None else compiled.result()

    def prepare(self, *args: object) -> Future[Compiled] | None:
        """Start to load or compile for arguments like these. None if `jax.jit` must run them."""
        leaves, structure = jax.tree.flatten(args)
        arrays = [leaf for leaf in leaves if not isinstance(leaf, HOST_TYPES)]
        if is_jit_disabled() or any(map(is_jits_to_run, arrays)):
            return None
        kinds: tuple = tuple((a.shape, a.dtype) if hasattr(a, "shape") else type(a) for a in leaves)
        key = self, Signature(structure, kinds, device_of(arrays), jax.enable_x64.value)
        with LOCK:
            compiled = LOADED.pop(key, None)
            if compiled is None or has_failed(compiled):
                shapes = [shape_of(leaf, key[1].device) for leaf in leaves]
                # A thread of its own is outside the caller's transforms and meshes.
                compiled = COMPILERS.submit(self.load_or_compile, key[1], shapes)
            LOADED[key] = compiled
            if len(LOADED) > MOST_IN_MEMORY:
                LOADED.popitem(last=False)
        return compiled

    def load_or_compile(self, signature: Signature, shapes: Sequence[object]) -> Compiled:
        device = signature.device
        key = f"{self.name} {signature} {environment(device)}"
        with jax.enable_x64(signature.x64), jax.default_device(device):
            if (stored := cache.read(key)) is not None:
                code, in_tree, out_tree = pickle.loads(stored)
                return serialize_executable.deserialize_and_load(
                    code, in_tree, out_tree, backend=device.client, execution_devices=[device]
                )
            args = jax.tree.unflatten(signature.structure, shapes)
            # A new function each time, so that JAX's caches let go of it when we do.
            function = functools.partial(self.function)
            function.__name__ = self.name  # type: ignore[attr-defined]
            lowered = jax.jit(function, donate_argnums=self.donated).lower(*args)
            options = GPU_OPTIONS if device.platform == "gpu" else {}
            if device.platform == "cpu" and self.cpu_options:
                options = self.cpu_options(args[0])
            compiled = lowered.compile(options)
        # A program that calls LAPACK would crash a process that has not yet loaded LAPACK.
        if "lapack_" not in lowered.as_text():
            cache.write(key, pickle.dumps(serialize_executable.serialize(compiled)))
        return compiled


class Loaded(OrderedDict[tuple[Program, Signature], Future[Compiled]]):
    """The programs in memory, the one last used last. `jax.clear_caches` empties it."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    cache_clear = OrderedDict.clear


LOADED = Loaded()
backend.register_backend_cache(LOADED, "ibjax's programs")
LOCK = threading.Lock()
COMPILERS = Pool("ibjax-compile")


def is_jits_to_run(leaf: object) -> bool:
    if isinstance(leaf, jax.core.Tracer):
        return True
    return isinstance(leaf, jax.Array) and leaf.sharding.num_devices > 1


def has_failed(compiled: Future[Compiled]) -> bool:
    return compiled.done() and compiled.exception() is not None


def shape_of(leaf: object, device: jax.Device) -> jax.ShapeDtypeStruct:
    """Without the values, so that none can end in a kept program."""
    kind, sharding = jax.typeof(leaf), jax.sharding.make_single_device_sharding(device)
    weak = not hasattr(leaf, "shape")
    return jax.ShapeDtypeStruct(kind.shape, kind.dtype, sharding=sharding, weak_type=weak)


@functools.cache
def environment(device: jax.Device) -> str:
    """All else that a compiled program depends on: the code, the versions and the hardware."""
    source = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source.update(path.read_bytes())
    # The topology's fingerprint covers the CPU's instruction sets, as in JAX's own cache.
    hardware = xla_client.get_topology_for_devices([device]).fingerprint(), device.device_kind
    versions = jax.__version__, jaxlib.__version__, np.__version__, sys.version
    flags = os.environ.get("XLA_FLAGS"), device.client.platform_version, platform.machine()
    return repr((source.hexdigest(), hardware, versions, flags))

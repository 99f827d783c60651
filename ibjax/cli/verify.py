"""`ibjax verify`: the cross-checks and a benchmark, on whatever device JAX finds."""

from typing import Annotated

from typer import Exit, Option

from ibjax.cli.output import print_table, say, working


def verify(
    speed: Annotated[bool, Option(help="Also time the solver, beside a NumPy loop.")] = True,
    seed: Annotated[int, Option(min=0, help="For the random tables.")] = 0,
) -> None:
    """Check the solver's answers and speed on this machine's CPU, GPU or TPU."""
    import jax
    import numpy as np

    from ibjax.checks import benchmark, cross_checks

    say(f"jax {jax.__version__} on {jax.device_count()} × {jax.devices()[0].device_kind}")
    rng = np.random.default_rng(seed)
    with working("Cross-checking"):
        checks = [
            {
                "check": name,
                "bits": f"{error:.0e}",
                "limit": f"{most:.0e}",
                "passed": bool(error <= most),
            }
            for name, error, most in cross_checks(rng)
        ]
    print_table(checks)
    if speed:
        with working("Timing"):
            times = list(benchmark(rng))
        print_table(times)
    if not all(check["passed"] for check in checks):
        raise Exit(1)

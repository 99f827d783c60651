"""Compute the JVHW estimator's polynomials: the best uniform approximations of −x·ln x on [0, 1].

python -m experiments.jvhw_polynomials > ibjax/info/polynomials.json
"""

import json
from itertools import pairwise

import mpmath as mp

DEGREES = range(2, 23)


def target(x: mp.mpf) -> mp.mpf:
    return -x * mp.log(x) if x else x


def remez(degree: int) -> list[float]:
    """The coefficients, lowest first. The error peaks equally at `degree` + 2 points."""
    points = [mp.sin(mp.pi * i / (2 * degree + 2)) ** 2 for i in range(degree + 2)]
    for _ in range(7):
        system = [[*(x**j for j in range(degree + 1)), (-1) ** i] for i, x in enumerate(points)]
        coefficients = list(mp.lu_solve(system, [target(x) for x in points]))[:-1]

        def error(x: mp.mpf, coefficients: list = coefficients) -> mp.mpf:
            return mp.polyval(coefficients[::-1], x) - target(x)

        def slope(x: mp.mpf, coefficients: list = coefficients) -> mp.mpf:
            return mp.polyval(coefficients[::-1], x, derivative=True)[1] + mp.log(x) + 1

        zeros = [bisect(error, a, b) for a, b in pairwise(points)]
        points[1:-1] = [bisect(slope, a, b) for a, b in pairwise(zeros)]
    return [float(coefficient) for coefficient in coefficients]


def bisect(function, low: mp.mpf, high: mp.mpf) -> mp.mpf:
    rises = function(high) > 0
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (low, middle) if (function(middle) > 0) == rises else (middle, high)
    return low


if __name__ == "__main__":
    mp.mp.dps = 60
    print("{\n" + ",\n".join(f'"{d}": {json.dumps(remez(d))}' for d in DEGREES) + "\n}")

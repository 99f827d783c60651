"""Constants that every measure of information shares."""

import math

LN2 = math.log(2)

# Added under every logarithm: keeps values and gradients finite at zero, and is a normal float32.
TINY = 1e-30

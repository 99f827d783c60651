"""The fixed-point method: the problem, its update, and the final solve at every λ."""

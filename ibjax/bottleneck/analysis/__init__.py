"""What is learned from many solutions: the curve, its transitions, and checks on it."""

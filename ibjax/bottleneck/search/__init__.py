"""The search for the global optimum. It only supplies starts to the final solve."""

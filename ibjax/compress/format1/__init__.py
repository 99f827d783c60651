"""The models of format 1, which are kept to read its archives. They only decode."""

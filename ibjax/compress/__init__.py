"""Lossless compression: a model's predictions, turned into a code."""

from ibjax.compress.archive import coders_in, compress, decompress
from ibjax.compress.coding import decode, encode

__all__ = ["coders_in", "compress", "decode", "decompress", "encode"]

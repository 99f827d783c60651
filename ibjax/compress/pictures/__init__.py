"""Lossy compression of pictures by a learned transform codec. See docs/pictures.md."""

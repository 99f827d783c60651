"""Lossy compression of pictures by a learned autoencoder. See docs/pictures.md."""

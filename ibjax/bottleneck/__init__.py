"""The information bottleneck with side information at the decoder."""

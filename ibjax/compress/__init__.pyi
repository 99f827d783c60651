from .archive import coders_in as coders_in, compress as compress, decompress as decompress
from .coding import decode as decode, encode as encode
from .pictures.codec import (
    compress_picture as compress_picture,
    decompress_picture as decompress_picture,
)
from .pictures.learning import train_picture_codec as train_picture_codec
from .pictures.weights import PictureWeights as PictureWeights

"""How real decoded pictures look: the distance between the distributions of patches' features.

    python -m experiments.realism RESNET WEIGHTS PICTURE ...

RESNET is model.safetensors of timm/resnet18.a1_in1k, on Hugging Face. The codec's training never
sees it. The features are the means of its third stage over patches of 64 pixels, and the distances
are Fréchet's (as in FID) and the unbiased kernel distance (as in KID).
"""

import argparse

import jax
import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from experiments.pictures import ours, psnr

PATCH, STRIDE = 64, 32
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


@jax.jit
def features(net, patches):
    def layer(x, conv, norm, stride=1):
        kernel = net[f"{conv}.weight"]
        margin = [(kernel.shape[-1] // 2,) * 2] * 2
        axes = "NHWC", "OIHW", "NHWC"
        x = jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, margin, dimension_numbers=axes)
        x = (x - net[f"{norm}.running_mean"]) / (net[f"{norm}.running_var"] + 1e-5) ** 0.5
        return x * net[f"{norm}.weight"] + net[f"{norm}.bias"]

    x = jax.nn.relu(layer((patches / 255 - MEAN) / DEVIATION, "conv1", "bn1", 2))
    margins = (0, 0), (1, 1), (1, 1), (0, 0)
    x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), margins)
    for block in (f"layer{stage}.{number}" for stage in (1, 2, 3) for number in (0, 1)):
        stride = 1 + (f"{block}.downsample.0.weight" in net)
        inner = jax.nn.relu(layer(x, f"{block}.conv1", f"{block}.bn1", stride))
        if stride == 2:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = jax.nn.relu(x + layer(inner, f"{block}.conv2", f"{block}.bn2"))
    return x.mean((1, 2))


def features_of(net, images):
    def patches(image):
        every = np.lib.stride_tricks.sliding_window_view(np.asarray(image), (PATCH, PATCH, 3))
        return every[::STRIDE, ::STRIDE].reshape(-1, PATCH, PATCH, 3)

    return np.concatenate([features(net, patches(image)) for image in images], dtype=float)


def frechet(a, b):
    first, second = np.cov(a.T), np.cov(b.T)
    shared = np.sqrt(np.linalg.eigvals(first @ second).real.clip(0)).sum()
    return np.sum((a.mean(0) - b.mean(0)) ** 2) + np.trace(first + second) - 2 * shared


def kernel_distance(a, b):
    def mean(x, y):  # Without each patch's pairing with itself or its own copy.
        kernel = (x @ y.T / x.shape[1] + 1) ** 3
        return (kernel.sum() - kernel.trace()) / (len(x) * (len(x) - 1))

    return mean(a, a) + mean(b, b) - 2 * mean(a, b)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("resnet")
    parser.add_argument("weights")
    parser.add_argument("pictures", nargs="+")
    parser.add_argument("--rates", type=float, nargs="+", default=[0.05, 0.1, 0.25])
    arguments = parser.parse_args()
    net = load_file(arguments.resnet)
    images = [Image.open(name).convert("RGB") for name in arguments.pictures]
    real = features_of(net, images)
    print("| bits a pixel | weights | PSNR | Fréchet | kernel × 1000 |")
    for rate in arguments.rates:
        for weights in None, arguments.weights:
            decoded = [ours(image, rate, weights=weights)[1] for image in images]
            found, quality = (
                features_of(net, decoded),
                np.mean([*map(psnr, images, decoded, strict=True)]),
            )
            distances = f"{frechet(real, found):.2f} | {1000 * kernel_distance(real, found):.2f}"
            print(f"| {rate} | {weights or 'default'} | {quality:.2f} | {distances} |", flush=True)


if __name__ == "__main__":
    main()

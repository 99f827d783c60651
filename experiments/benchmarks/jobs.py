"""A job for every public function, on small or large random input.

Each group maps a name to `(function, *arguments)`, with a `Peer` last where there is one. An
argument that is `Later` is made only if its job runs, and before the clock starts.
"""

import functools
import io
import lzma
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from PIL import Image

import ibjax
from ibjax.checks import documents

LAM, LAMS = 0.9, np.linspace(0.55, 0.99, 24)


class Later(functools.partial):
    pass


class Peer(NamedTuple):
    name: str
    run: Callable


def outside(module):
    """Peers are imported only in their own job."""
    return __import__(module, fromlist=["_"])


def frame_of(rng, rows, columns):
    """Each column mostly copies an earlier one."""
    codes = rng.integers(4, size=(columns, rows))
    for i in range(1, columns):
        codes[i] = np.where(rng.random(rows) < 0.6, codes[rng.integers(i)], codes[i])
    return pd.DataFrame({f"c{i}": np.array(list("abcd"))[row] for i, row in enumerate(codes)})


def text_of(rng, words):
    ranks = (5000 ** rng.random(words)).astype(int)
    ranks[1::2] = (ranks[:-1:2] * 7 + ranks[1::2] % 3) % 5000
    return "\n".join(" ".join(f"w{r}" for r in line) for line in ranks.reshape(-1, 20))


def picture_of(rng, height, width):
    """Noise at every scale, with edges where it is rounded."""
    layers = (rng.normal(0, 3 * 1.5**k, (height >> k, width >> k)).astype("f4") for k in range(7))
    grey = sum(np.asarray(Image.fromarray(a).resize((width, height))) for a in layers)
    return (np.dstack([grey, grey // 40 * 40, 0.7 * grey]) + 128).clip(0, 255).astype(np.uint8)


def solvers(rng, large):
    shape, clusters = ((500, 10, 3), 32) if large else ((20, 4, 2), 20)
    joint = rng.poisson(rng.gamma(0.4, 20, shape)).astype(float)
    p, loop = joint / joint.sum(), outside("ibjax.checks.baseline").numpy_loop
    best = Later(lambda: np.asarray(ibjax.solve(joint, LAM, clusters).encoder))
    some, paper = rng.dirichlet(np.ones(clusters), shape[0]), ibjax.paper
    q, decoder = Later(paper.posteriors, joint, some), Later(paper.decoder, joint, some)
    distances = np.subtract.outer(*2 * [np.linspace(0, 9, shape[0])]) ** 2

    def rate(table):
        return ibjax.solve(table, LAM, clusters).rate

    return {
        "solve": (
            ibjax.solve,
            joint,
            LAM,
            clusters,
            Peer("NumPy loop", lambda: loop(p, np.array([LAM]), clusters)),
        ),
        "sweep": (
            ibjax.sweep,
            joint,
            LAMS,
            clusters,
            Peer("NumPy loop", lambda: loop(p, LAMS, clusters)),
        ),
        "jit(grad(solve))": (jax.jit(jax.grad(rate)), joint),
        "curve": (ibjax.curve, joint, clusters),
        "relevance_at": (ibjax.relevance_at, joint, [0.5, 1, 2], clusters),
        "rate_for": (ibjax.rate_for, joint, [0.1, 0.2], clusters),
        "efficiency": (ibjax.efficiency, joint, some, clusters),
        "efficiency, from a curve": (
            lambda whole: ibjax.efficiency(joint, [some] * 100, curve=whole),
            Later(ibjax.curve, joint, clusters),
        ),
        "gnid": (ibjax.gnid, joint, some, best),
        "agglomerate": (ibjax.agglomerate, joint),
        "limits": (ibjax.limits, joint),
        "critical_lam": (ibjax.critical_lam, joint),
        "transitions": (ibjax.transitions, joint, clusters),
        "chechik_tishby": (ibjax.chechik_tishby, joint, LAM, 0.5, clusters),
        "rate_distortion": (ibjax.rate_distortion, p.sum((1, 2)), distances, 1.0),
        "capacity": (ibjax.capacity, some),
        "objective": (ibjax.objective, joint, some, LAM),
        "ascend": (ibjax.ascend, joint, LAM, clusters),
        "crosscheck": (ibjax.crosscheck, joint, best, LAM),
        "optimality_gap": (ibjax.optimality_gap, joint, best, LAM),
        "held_out_relevance": (ibjax.held_out_relevance, joint, LAMS, clusters),
        "noise_floor": (ibjax.noise_floor, joint, 1, clusters),
        "relevance_interval": (ibjax.relevance_interval, joint, 1, clusters),
        "gaussian_bottleneck": (
            ibjax.gaussian_bottleneck,
            np.cov(rng.normal(size=(200 if large else 4, 999))),
            0.99,
            2,
            2,
        ),
        "paper.decoder": (paper.decoder, joint, some),
        "paper.posteriors": (paper.posteriors, joint, some),
        "paper.best_response": (paper.best_response, joint, q, LAM),
        "paper.step": (paper.step, joint, some, LAM),
        "paper.surrogate": (paper.surrogate, joint, some, q, LAM),
        "learn.risk": (lambda *all: ibjax.learn.risk(*all), joint, some, decoder),
        "learn.excess_risk": (lambda *all: ibjax.learn.excess_risk(*all), joint, some, decoder),
    }


def estimates(rng, large):
    size, info = 10**6 if large else 1000, ibjax.info
    x, y = (size ** (rng.random((2, size)) / 2)).astype(int)
    counts, other = rng.poisson(rng.gamma(0.5, 6, (2, size)))
    table, p = counts.reshape(-1, 100), counts.reshape(-1, 100) / counts.sum()
    frame = Later(frame_of, rng, *((100_000, 50) if large else (500, 8)))

    def scipy(*arguments):
        return Peer("SciPy, plug-in", lambda: outside("scipy.stats").entropy(*arguments))

    def sklearn():
        return outside("sklearn.metrics").mutual_info_score(None, None, contingency=table)

    return {
        "count": (ibjax.count, x, y, Peer("pandas", lambda: pd.crosstab(x, y))),
        "windows": (ibjax.windows, x, 3, 2),
        "info.entropy": (info.entropy, p, scipy(p.ravel())),
        "info.conditional_entropy": (info.conditional_entropy, p, 0),
        "info.estimate_entropy": (info.estimate_entropy, counts, scipy(counts)),
        "info.estimate_mutual_information": (
            info.estimate_mutual_information,
            table,
            Peer("scikit-learn, plug-in", sklearn),
        ),
        "info.estimate_renyi_entropy": (info.estimate_renyi_entropy, counts, 2),
        "info.estimate_cross_entropy": (info.estimate_cross_entropy, counts, other, 1),
        "info.estimate_kl_divergence": (
            info.estimate_kl_divergence,
            counts,
            other,
            1,
            scipy(counts, other + 1),
        ),
        "info.mutual_information": (info.mutual_information, *rng.normal(size=(2, size // 10))),
        "info.parse_table": (info.parse_table, frame),
        "info.pairwise_information": (info.pairwise_information, frame),
    }


def learners(rng, large):
    rows, learn = 5000 if large else 200, ibjax.learn
    words, labels = documents(rng, rows, 2 * rows, 80, 8).tocsr(), np.arange(rows) % 8
    frame = frame_of(rng, 4 * rows, 5)
    target, topics = frame.pop("c4"), {label: label % 2 for label in range(8)}
    return {
        "learn.Bottleneck": (
            learn.Bottleneck().fit,
            points := rng.normal(size=(20_000 if large else 800, 10)),
            points[:, :3].prod(1),
        ),
        "learn.MultiTaskClassifier": (learn.MultiTaskClassifier("c0").fit, frame, target),
        "learn.HierarchicalTextClassifier": (
            learn.HierarchicalTextClassifier(topics).fit,
            words,
            labels,
        ),
        "learn.WordClusters": (learn.WordClusters(32).fit, words, labels),
        "learn.RowClusters": (
            learn.RowClusters(8).fit,
            words,
            Peer(
                "sib",
                lambda: (
                    outside("sib").SIB(8, n_jobs=2).fit(outside("scipy.sparse").csr_matrix(words))
                ),
            ),
        ),
    }


def graphs(rng, large):
    frame, graph = frame_of(rng, *((50_000, 40) if large else (500, 8))), ibjax.graph
    model, holes = Later(graph.chow_liu, frame), Later(frame.mask, rng.random(frame.shape) < 0.1)

    def agrum(parents):
        return Peer(
            "pyAgrum", lambda: outside("experiments.benchmarks.graphs").agrum(frame, parents)
        )

    return {
        "graph.independent": (graph.independent, frame),
        "graph.chow_liu": (graph.chow_liu, frame, agrum(1)),
        "graph.bic_forest": (graph.bic_forest, frame),
        "graph.hill_climb": (graph.hill_climb, frame, agrum(4)),
        "graph.from_edges": (graph.from_edges, frame, [("c0", "c1")]),
        "Network.log_prob": (graph.Network.log_prob, model, holes),
        "Network.sample": (graph.Network.sample, model, len(frame)),
        "Network.predict": (graph.Network.predict, model, holes, "c1"),
        "Network.query": (graph.Network.query, model, "c1"),
        "Network.impute": (graph.Network.impute, model, holes),
        "Network.denoise": (graph.Network.denoise, model, frame, 0.1),
    }


def sequences(rng, large):
    text, sequence, compress = (
        text_of(rng, 200_000 if large else 2000),
        ibjax.sequence,
        ibjax.compress,
    )
    model = Later(sequence.ngram, text)
    table = frame_of(rng, 50_000 if large else 500, 10).to_csv(index=False).encode()
    symbols = rng.integers(4, size=(1000 if large else 10, 1000))

    def uniform():
        while True:
            yield np.ones((1000, 4), int)

    return {
        "sequence.ngram": (sequence.ngram, text),
        "sequence.recurrent": (lambda: sequence.recurrent(text, width=32, epochs=1),),
        "sequence.mix": (sequence.mix, model, model),
        "LanguageModel.perplexity": (lambda model: model.perplexity(text), model),
        "LanguageModel.generate": (
            lambda model: model.generate("w1", 2000 if large else 50),
            model,
        ),
        "compress.compress": (
            compress.compress,
            table,
            Peer("xz -9e", lambda: lzma.compress(table, preset=9 | lzma.PRESET_EXTREME)),
        ),
        "compress.decompress": (compress.decompress, Later(compress.compress, table)),
        "compress.encode": (lambda: compress.encode(symbols, uniform()),),
        "compress.decode": (
            lambda data: compress.decode(data, len(symbols), uniform()),
            Later(compress.encode, symbols, uniform()),
        ),
    }


def pictures(rng, large):
    picture, compress = picture_of(rng, *((512, 768) if large else (128, 128))), ibjax.compress

    def avif():
        Image.fromarray(picture).save(io.BytesIO(), "AVIF", quality=45, subsampling="4:4:4")

    return {
        "compress.compress_picture": (compress.compress_picture, picture, 0.5, Peer("AVIF", avif)),
        "compress.decompress_picture": (
            compress.decompress_picture,
            Later(compress.compress_picture, picture, 0.5),
        ),
    }


def channels(rng, large):
    channel, key, blocks = ibjax.channel, jax.random.key(0), 40_000 if large else 400
    bits, shapes = (
        rng.integers(2, size=(blocks, 50)),
        rng.integers(2, size=(1000, 784 if large else 64)),
    )

    def simulated(make, *arguments):
        return (
            lambda: channel.error_rate(make(*arguments), 0, 20, errors=10**9, max_bits=bits.size),
        )

    return {
        "channel.gaussian": (channel.gaussian, key, bits, 0),
        "channel.gaussian_noise": (channel.gaussian_noise, key, bits.shape, 0),
        "channel.gaussian_with_feedback": (
            channel.gaussian_with_feedback,
            key,
            channel.load_feedback_code(20),
            bits,
            0,
            20,
        ),
        "channel.binary_symmetric": (channel.binary_symmetric, key, bits, 0.1),
        "channel.erasure": (channel.erasure, key, bits, 0.1),
        "channel.error_rate of load_feedback_code": simulated(channel.load_feedback_code, 20),
        "channel.error_rate of schalkwijk_kailath": simulated(channel.schalkwijk_kailath, 0, 20),
        "channel.error_rate of convolutional": simulated(channel.convolutional),
        "channel.error_rate of repetition": simulated(channel.repetition),
        "channel.train_joint_code": (lambda: channel.train_joint_code(shapes, 100, 0.1, steps=50),),
    }


GROUPS = solvers, estimates, learners, graphs, sequences, pictures, channels

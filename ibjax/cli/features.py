"""The curve of continuous columns, by `learn.Bottleneck`."""

import numpy as np

from ibjax.cli.samples import Features
from ibjax.learn.samples import Bottleneck, lams_for


def curve_of_features(
    samples: Features, clusters: int | None, points: int, series: bool
) -> dict[str, np.ndarray]:
    model = Bottleneck(lams_for(points).tolist(), series=series)
    path = model.set_params(clusters=clusters or model.clusters).fit(*samples).path_
    lam, rate, relevance = path["lam"], path["rate"], path["relevance"]
    objective = lam * relevance - (1 - lam) * rate
    return {"lam": lam, "rate": rate, "relevance": relevance, "objective": objective}

"""Learning with compression: scikit-learn estimators, and the paper's risk."""

from ibjax.files import PathLike
from ibjax.learn.clustering import RowClusters
from ibjax.learn.multitask import MultiTaskClassifier
from ibjax.learn.risk import excess_risk, risk
from ibjax.learn.samples import Bottleneck
from ibjax.learn.text import HierarchicalTextClassifier
from ibjax.learn.words import WordClusters
from ibjax.saving import load_model

__all__ = [
    "Bottleneck",
    "HierarchicalTextClassifier",
    "MultiTaskClassifier",
    "RowClusters",
    "WordClusters",
    "excess_risk",
    "load",
    "risk",
]


def load(
    path: PathLike,
) -> Bottleneck | HierarchicalTextClassifier | MultiTaskClassifier | RowClusters | WordClusters:
    """Read an estimator.

    Args:
        path: what its `save` wrote.

    Returns:
        The fitted estimator.

    Examples:
        >>> RowClusters(1).fit([[5, 1], [1, 4]]).save("rows.npz")
        >>> ibjax.learn.load("rows.npz").labels_.tolist()
        [0, 0]
    """
    kinds = Bottleneck, HierarchicalTextClassifier, MultiTaskClassifier, RowClusters, WordClusters
    return load_model(path, {kind.__name__: kind.restore for kind in kinds})

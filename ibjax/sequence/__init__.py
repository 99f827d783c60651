"""Language models over words or bytes, behind one interface."""

from ibjax.files import PathLike, load_model
from ibjax.sequence.model import LanguageModel, Mixture, mix
from ibjax.sequence.networks import Recurrent, recurrent
from ibjax.sequence.ngrams import NGram, ngram

__all__ = ["LanguageModel", "load", "mix", "ngram", "recurrent"]


def load(path: PathLike) -> LanguageModel:
    """The model that its `save` wrote."""

    def build(kind: str, tokens: list | None, **fields: list) -> LanguageModel:
        if kind == "Mixture":
            fields["models"] = [build(**state) for state in fields["models"]]
        return {"Mixture": Mixture, "NGram": NGram, "Recurrent": Recurrent}[kind](tokens, **fields)

    return load_model(path, {"LanguageModel": build})

"""Opening a saved language model."""

from ibjax.files import PathLike
from ibjax.saving import load_model
from ibjax.sequence.model import LanguageModel, Mixture
from ibjax.sequence.ngrams import NGram


def load(path: PathLike) -> LanguageModel:
    """The model that its `save` wrote."""

    def build(kind: str, tokens: list | None, **fields: list) -> LanguageModel:
        if kind == "Mixture":
            fields["models"] = [build(**state) for state in fields["models"]]
        if kind == "Recurrent":
            from ibjax.sequence.networks import Recurrent  # An n-gram has no need of JAX.

            return Recurrent(tokens, **fields)
        return {"Mixture": Mixture, "NGram": NGram}[kind](tokens, **fields)

    return load_model(path, {"LanguageModel": build})

"""Opening a saved language model."""

from typing import Any

from ibjax.files import PathLike
from ibjax.saving import load_model
from ibjax.sequence.model import LanguageModel, Mixture
from ibjax.sequence.ngrams import NGram
from ibjax.sequence.tokens import MAX_WORDS


def load(path: PathLike) -> LanguageModel:
    """The model that its `save` wrote."""

    def build(kind: str, tokens: list | None, **fields: Any) -> LanguageModel:
        # Format 1 does not say how many words a full vocabulary left out. Take it for as many.
        is_full = len(tokens or ()) >= MAX_WORDS
        fields.setdefault("unknown_words", MAX_WORDS if is_full else 1)
        if kind == "Mixture":
            fields["models"] = [build(**state) for state in fields["models"]]
        if kind == "Recurrent":
            from ibjax.sequence.networks import Recurrent  # An n-gram has no need of JAX.

            return Recurrent(tokens, **fields)
        return {"Mixture": Mixture, "NGram": NGram}[kind](tokens, **fields)

    return load_model(path, {"LanguageModel": build})

"""Opening a saved language model."""

from ibjax.files import PathLike
from ibjax.saving import load_model
from ibjax.sequence.model import LanguageModel, Mixture
from ibjax.sequence.ngrams import NGram
from ibjax.sequence.tokens import MAX_WORDS


def load(path: PathLike) -> LanguageModel:
    """Read a language model.

    Args:
        path: what its `save` wrote.

    Returns:
        The `LanguageModel`.

    Examples:
        >>> ibjax.sequence.ngram("a b c").save("abc.npz")
        >>> ibjax.sequence.load("abc.npz").suggest("a", 1)[0][0]
        'b'
    """

    def build(state: dict) -> LanguageModel:
        # Format 1 does not say how many words a full vocabulary left out. Take it for as many.
        is_full = len(state["tokens"] or ()) >= MAX_WORDS
        state.setdefault("unknown_words", MAX_WORDS if is_full else 1)
        if (kind := state.pop("kind")) == "Mixture":
            state["models"] = list(map(build, state["models"]))
        if kind == "Recurrent":
            from ibjax.sequence.networks import Recurrent  # An n-gram has no need of JAX.

            return Recurrent(**state)
        return {"Mixture": Mixture, "NGram": NGram}[kind](**state)

    return load_model(path, {"LanguageModel": lambda **state: build(state)})

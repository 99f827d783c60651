from .loading import load as load
from .model import LanguageModel as LanguageModel, mix as mix
from .networks import recurrent as recurrent
from .ngrams import ngram as ngram

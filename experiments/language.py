"""Test perplexity of the 5-gram, the recurrent model and their mixture, on the Penn Treebank.

python -m experiments.language ptb.train.txt ptb.test.txt
"""

import argparse
from pathlib import Path

from ibjax import sequence
from ibjax.checks import timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs=2)
    train, test = (path.read_text("utf-8") for path in parser.parse_args().texts)
    print("| model | training | test perplexity |\n|---|---|---|")
    models = []
    for name, fit in ("5-gram", sequence.ngram), ("recurrent", sequence.recurrent):
        seconds, model = timed(fit, train)
        models.append(model)
        print(f"| {name} | {seconds:.0f} s | {model.perplexity(test):.1f} |", flush=True)
    print(f"| the two, mixed equally | | {sequence.mix(*models).perplexity(test):.1f} |\n")
    for word in ("monday", "million", "bought"):
        print(word, [other for other, _ in models[1].neighbours(word, 5)])


if __name__ == "__main__":
    main()

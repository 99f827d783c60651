"""The public text collections that the experiments use."""

import tarfile
from pathlib import Path

# The topic of each newsgroup is the first part of its name, but for these.
RELIGION = "alt.atheism", "soc.religion.christian", "talk.religion.misc"


def topics_of(groups: list[str]) -> dict[str, str]:
    return {group: "religion" if group in RELIGION else group.split(".")[0] for group in groups}


def newsgroups(archive: Path | None, part: str) -> tuple[list[str], list[str]]:
    """The texts and groups of "train" or "test": from the archive, or scikit-learn's copy."""
    if archive is None:
        from sklearn.datasets import fetch_20newsgroups

        fetched = fetch_20newsgroups(subset=part)
        return fetched.data, [fetched.target_names[group] for group in fetched.target]
    with tarfile.open(archive) as files:
        posts = sorted(
            (member.name, files.extractfile(member).read().decode("latin-1"))
            for member in files
            if member.isfile() and f"bydate-{part}/" in member.name
        )
    return [text for _, text in posts], [name.split("/")[-2] for name, _ in posts]

"""Gather the photographs that the shipped picture weights were trained on, into one folder.

    apt-get download lomiri-wallpapers-16.04 lomiri-wallpapers-20.04 mate-backgrounds \\
        plasma-workspace-wallpapers
    for package in *.deb; do dpkg-deb -x "$package" unpacked; done
    python -m experiments.photographs unpacked photographs

It also takes a few from scikit-image, which is in the `bench` extra.
"""

import argparse
import shutil
from importlib import resources
from pathlib import Path

WALLPAPERS = """
    Bridge_by Dragonfly_by Kleiber_by Picture_0B Picture_1A Wine_by aitzgorri_by free_by
    friends_by greentock_by life_by picosdeeuropa_by seeding_by sunset_by Dune Garden LadyBird
    RainDrops Storm TwoWings Wood BytheWater ColdRipple ColorfulCups EveningGlow FallenLeaf Grey
    Kite OneStandsOut Path
"""
SAMPLES = """
    brick.png camera.png chelsea.png coffee.png motorcycle_left.png motorcycle_right.png
    rocket.jpg
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unpacked", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir()
    files = [file for file in arguments.unpacked.rglob("*.jpg") if not file.is_symlink()]
    for name in WALLPAPERS.split():
        matches = [file for file in files if f"/{name}" in file.as_posix()]
        largest = max(matches, key=lambda file: file.stat().st_size)
        shutil.copy(largest, arguments.folder / f"{name.removesuffix('_by')}.jpg")
    for name in SAMPLES.split():
        shutil.copy(resources.files("skimage") / "data" / name, arguments.folder)


if __name__ == "__main__":
    main()

"""A run of every command, on small or large random files. Some read what earlier ones wrote."""

from PIL import Image

from experiments.benchmarks.jobs import frame_of, picture_of, text_of

# Each is a name, and its arguments. Those in ONCE take no input whose size could vary.
COMMANDS = {
    "--help": "",
    "demo": "--plot demo.png --force",
    "verify": "--no-speed",
    "curve": "table.csv --x c0 --x c1 --x c2 --y c3 --z c4",
    "entropy": "table.csv",
    "graph learn": "table.csv graph.npz --force",
    "graph query": "graph.npz c1",
    "graph draw": "graph.npz graph.png --force",
    "graph sample": "graph.npz new.csv --rows {rows} --force",
    "text train": "text.txt text.npz --force",
    "text score": "text.npz text.txt",
    "text generate": "text.npz",
    "compress": "table.csv table.ibx --force",
    "decompress": "table.ibx copy.csv --force",
    "compress --bpp 0.5": "pictures/a.png picture.ibx --force",
    "decompress picture.ibx": "copy.png --force",
    "pictures train": "pictures weights.npz --steps 5 --force",
    "channel rates": "--feedback-snr 20 --max-bits {bits} --plot rates.png --force",
    "channel train": "code.npz --steps 100 --force",
}
ONCE = "--help", "demo", "verify", "pictures train", "channel train"


def write_inputs(folder, rng, large):
    """Returns each command's arguments."""
    rows = 50_000 if large else 500
    frame_of(rng, rows, 20).to_csv(folder / "table.csv", index=False)
    (folder / "text.txt").write_text(text_of(rng, 4 * rows))
    (folder / "pictures").mkdir()
    picture = picture_of(rng, *((512, 768) if large else (128, 128)))
    Image.fromarray(picture).save(folder / "pictures/a.png")
    return {
        name: f"{name} {rest}".format(rows=rows, bits=40 * rows).split()
        for name, rest in COMMANDS.items()
        if not (large and name in ONCE)
    }

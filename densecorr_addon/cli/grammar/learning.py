"""The grammar of `demo` and `train`."""

from pathlib import Path

from .common import NewCommand, output


def add_commands(command: NewCommand) -> None:
    demo = command("demo", "Train on generated heads, warp onto an unseen one, and render the morph")
    output(demo, "DIR", "Folder for demo.blend and demo.png (default: %(default)s)", Path("densecorr-demo"))

    train = command("train", "Learn a model from meshes that are in correspondence")
    train.add_argument("collection", type=Path, metavar="COLLECTION_DIR", help="Three or more mesh files")
    output(train, "NAME.densecorr", "The model file to write")
    purpose = (
        "A table with a row for each mesh. Each column of numbers or two categories becomes an attribute"
    )
    train.add_argument("--labels", type=Path, metavar="CSV", help=purpose)
    purpose = "Points on the first mesh by name, which the model keeps as its landmarks"
    train.add_argument("--landmarks", type=Path, metavar="FILE", help=purpose)

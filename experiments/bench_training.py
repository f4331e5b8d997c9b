"""Train a recipe from nothing, and print its time, memory and scores.

python experiments/bench_training.py +experiment=craft
python experiments/bench_training.py +experiment=craft --twice    # every training tree twice
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import runs
from hydra import compose, initialize_config_dir
from hydra.utils import instantiate

from tagstruct.conf_folder import CONF
from tagstruct.treebank import format_tree


def doubled(settings: list[str], folder: Path) -> list[str]:
    """The settings for a copy of the corpus in which each tree stands twice, in the same fold."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        splits = instantiate(compose("train", settings).data)
    folder.mkdir(parents=True, exist_ok=True)
    for name, sentences, times in (("train", splits.train, 2), ("dev", splits.dev, 1)):
        text = "".join(f"{format_tree(sentence.tree)}\n" * times for sentence in sentences)
        (folder / f"{name}.mrg").write_text(text, encoding="utf-8")
    return ["data=files", f"data.train={folder / 'train.mrg'}", f"data.dev={folder / 'dev.mrg'}"]


def main() -> None:
    parser = runs.arguments(__doc__, "bench")
    parser.add_argument("--twice", action="store_true", help="take a bracketed training set twice")
    args = parser.parse_args()
    data = doubled(args.settings, args.output) if args.twice else []
    with TemporaryDirectory() as cache:
        metrics = runs.train(args.output, *args.settings, *data, f"cache={cache}")
    size = sum(path.stat().st_size for path in (args.output / "model").rglob("*.*"))
    print(f"{metrics['wall']:.0f} s, {metrics['gigabytes']:.1f} GB, and {size / 1e6:.0f} MB on disk")
    print(json.dumps({key: metrics[key] for key in ("dev", "pruning")}))


if __name__ == "__main__":
    main()

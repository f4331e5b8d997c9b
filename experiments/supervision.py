"""Unlabelled dependency accuracy on dev, after learning from three views of the same trees.

This rebuilds the comparison of Carreras, Collins and Koo (2008). All three models have the same learner and
mst2's templates. The last adds only the templates that choose spines.
"""

from pathlib import Path

import runs
from omegaconf import OmegaConf

from tagstruct.conf_folder import CONF

SHARED = "pruner.alpha=1e-2", "pruner.floor=1e-2", "pruner.folds=2", "tagger.folds=2", "model.passes=2"


def write_features(folder: Path) -> None:
    tag = OmegaConf.load(CONF / "features/tag.yaml")
    parts = {name: tag.full[name] for name in ("spine", "attachment", "fit")}
    (folder / "features").mkdir(parents=True, exist_ok=True)
    features = {"defaults": ["mst2", "_self_"], "spines": tag.spines, "full": parts}
    OmegaConf.save(features, folder / "features/with_spines.yaml")


def main() -> None:
    parser = runs.arguments(__doc__, "supervision")
    parser.add_argument("--corpora", nargs="+", default=["wsj_sample", "craft"], help="experiments to run")
    args = parser.parse_args()
    write_features(folder := args.output.resolve() / "conf")
    views = {
        "unlabelled dependencies": ["model=mst2", "model.labelled=false"],
        "labelled dependencies": ["model=mst2"],
        "adjoined spines": ["features=with_spines", f"--config-dir={folder}"],
    }

    def uas(corpus: str, view: str) -> float:
        settings = f"+experiment={corpus}", *SHARED, *args.settings, *views[view]
        return runs.train(args.output / corpus / view.split()[0], *settings)["dev"]["uas"]

    runs.table(
        ["Trained on", *args.corpora], ([view, *(uas(c, view) for c in args.corpora)] for view in views)
    )


if __name__ == "__main__":
    main()

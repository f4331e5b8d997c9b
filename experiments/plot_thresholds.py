"""Plot the threshold trade-off of a finished sweep over `pruner.alpha`, as in its report.

python experiments/plot_thresholds.py outputs/wsj_sample
"""

import argparse
from pathlib import Path

from tagstruct import UserError
from tagstruct.report import plots
from tagstruct.report.runs import read_runs

DEFAULT = Path(__file__).resolve().parents[1] / "docs/images/thresholds.svg"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="SWEEP", help="the sweep's or its runs' folders"
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=DEFAULT, help="default: docs/images/thresholds.svg"
    )
    args = parser.parse_args()
    try:
        runs = read_runs(args.folders)
    except UserError as error:
        parser.error(str(error))
    if not plots.by_threshold(runs):
        parser.error("these runs do not differ in pruner.alpha")
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(plots.thresholds(runs), encoding="utf-8")
    print(args.output)


if __name__ == "__main__":
    main()

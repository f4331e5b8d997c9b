"""Take one thing at a time out of the TAG parser, and print its F1 on the WSJ sample's dev set.

To save time, every variant learns at the threshold that it parses at (`pruner.widen=1`).
"""

import runs

VARIANTS = {
    "nothing taken out": [],
    "no sibling features": ["~features.full.sibling"],
    "no grandchild features": ["~features.full.grandchild"],
    "no edge features": ["~features.full.edge"],
    "no averaging in the last stage": ["optimizer.average=false"],
    "no jackknifing": ["tagger.folds=0", "pruner.folds=0"],
    "no regular adjunction": ["model.regular_adjunction=false"],
    "induced head rules": ["grammar.heads=induced"],
    "averaged perceptron, with cost and AdaGrad": ["optimizer=perceptron"],
}


def main() -> None:
    args = runs.arguments(__doc__, "ablation").parse_args()

    def f1(number: int, settings: list[str]) -> float:
        output = args.output / str(number)
        return runs.train(output, "+experiment=wsj_sample", "pruner.widen=1", *settings, *args.settings)[
            "dev"
        ]["f1"]

    runs.table(
        ["", "dev F1"], ((name, f1(i, settings)) for i, (name, settings) in enumerate(VARIANTS.items()))
    )


if __name__ == "__main__":
    main()

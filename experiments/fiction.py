"""How often models agree with a teacher on fiction that none of them has learned from.

    python experiments/fiction.py outputs/english/teacher/model english outputs/English-EWT/model

All parse the teacher's own sentences and words, from the start of each book. This is agreement with a model,
and not accuracy. An arc agrees if its head and the universal part of its relation do.
"""

import argparse

import runs

import tagstruct
from tagstruct.metrics.attachments import score_attachments
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import downloads, unlabelled
from tagstruct.treebank.reading import read_text
from tagstruct.treebank.sentence import in_chunks

BOOKS = "carroll-alice", "melville-moby_dick"  # `unlabelled.varied` has nothing by these authors.
FRONT_MATTER = {"melville-moby_dick": 96}  # paragraphs
WORDS = 8_000


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("teacher")
    arguments.add_argument("models", nargs="+")
    args = arguments.parse_args()
    teacher, *models = map(tagstruct.load, [args.teacher, *args.models])

    def row(book: str) -> list[object]:
        paragraphs = unlabelled.paragraphs(downloads.from_nltk("gutenberg") / f"{book}.txt")
        sentences = next(
            in_chunks(read_text(paragraphs[FRONT_MATTER.get(book, 0) :], teacher.tokenisation), WORDS)
        )
        taught, *parses = (
            [Sentence(r.words, heads=r.heads, relations=r.relations) for r in parser.parse(sentences)]
            for parser in (teacher, *models)
        )
        return [
            book,
            sum(len(s.words) for s in sentences),
            *(score_attachments(taught, parsed)["las"] for parsed in parses),
        ]

    runs.table(["Book", "Words", *args.models], map(row, BOOKS))


if __name__ == "__main__":
    main()

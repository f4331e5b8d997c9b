"""Labels that look like typos: each is rare, and one keystroke from a common one."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from nltk import edit_distance

from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import UNIVERSAL_RELATIONS, place_of_word
from tagstruct.treebank.sentence import UNKNOWN
from tagstruct.treebank.trees import phrase_spans

_RAREST, _TIMES_AS_COMMON = 5, 5
_MOST_LABELS = 300  # A larger set is made of codes, most of which are rare and alike.

# Universal Dependencies and the Penn Treebank have many real labels that differ by a letter.
_STANDARD = {
    "tag": """ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X
        CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP TO UH
        VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB -LRB- -RRB-""",
    "relation": UNIVERSAL_RELATIONS,
    "phrase": """ADJP ADVP CONJP FRAG INTJ LST NAC NML NP NX PP PRN PRT QP RRC S SBAR SBARQ SINV SQ UCP VP
        WHADJP WHADVP WHNP WHPP X""",
}


class Typo(NamedTuple):
    column: str
    label: str
    times: int
    where: str
    meant: str
    its_times: int


class Labels:
    """Counts the tags, relations and phrase labels of the sentences that it is shown."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {column: Counter() for column in _STANDARD}
        self.first: dict[tuple[str, str], str] = {}

    def add(self, sentence: Sentence) -> None:
        phrases = [label for label, _, _ in phrase_spans(sentence.tree)] if sentence.tree else ()
        for column, labels in zip(self.counts, (sentence.tags, sentence.relations, phrases), strict=True):
            for position, label in enumerate(labels or (), 1):
                if label not in self.counts[column]:
                    self.first[column, label] = place_of_word(sentence, position)
                self.counts[column][label] += 1

    def typos(self) -> Iterator[Typo]:
        for column, counts in self.counts.items():
            standard = _STANDARD[column].split()
            for label, times in counts.items() if len(counts) <= _MOST_LABELS else ():
                if times <= _RAREST and label != UNKNOWN and label not in standard:
                    common = (pair for pair in counts.most_common() if pair[1] >= _TIMES_AS_COMMON * times)
                    if meant := next((pair for pair in common if _is_typo(label, pair[0], standard)), None):
                        yield Typo(column, label, times, self.first[column, label], *meant)


def _is_typo(label: str, common: str, standard: list[str]) -> bool:
    """A letter more, less, other or out of turn; or capitals. `acl:x` is no typo for `obl:x`."""
    (base, _, subtype), (common_base, _, its_subtype) = label.partition(":"), common.partition(":")
    if label.casefold() == common.casefold():
        return True
    if base in standard and base != common_base and subtype == its_subtype:
        return False
    is_near = abs(len(label) - len(common)) <= 1 and len(common) > 1 and any(map(str.isalpha, common))
    return is_near and edit_distance(label, common, transpositions=True) == 1

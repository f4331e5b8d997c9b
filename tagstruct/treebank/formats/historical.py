"""The conventions of the Penn historical corpora, which IcePaHC, Keyaki and other `.psd` treebanks follow.

They have no `-NONE-`. An empty element stands under the label that its words would have had, as in
`(NP-SBJ *con*)` or `(C 0)`, and the file's own bookkeeping is written as leaves too.
"""

import re

NOT_TEXT = frozenset({"ID", "CODE", "LB", "METADATA"})  # identifiers, markup, line breaks, notes on the text

# An identifier that ends a tree, a leaf of markup, or a clause label that only they use.
_SIGNS = [re.compile(sign) for sign in (r"\(ID\s[^()]+\)\s*\)\s*$", r"\(CODE\s+[<{]", r"\(IP-(?:MAT|SUB)\b")]
_TRACE = re.compile(r"\*[^*]+\*(?:-\d+)?|\*-\d+")
_SYMBOL_TAG = re.compile(r"SYM|PU|PON|NFP|LS|FW|X+$|\W")
NUMERAL_TAG = re.compile(r"NUM|CD|CARD|ONE")


def follows_conventions(text: str, suffix: str) -> bool:
    """Whether a tree, in a file with this suffix, is written their way. Our own output never is."""
    if text.startswith("(TOP "):
        return "(IP-MAT" in text
    return suffix == ".psd" or any(sign.search(text) for sign in _SIGNS)


def is_empty(tag: str, word: str) -> bool:
    """A bare `*` or `0` is a real word only under a tag for symbols or numerals."""
    if word == "*":
        return not _SYMBOL_TAG.match(tag)
    if word == "0":
        return not (NUMERAL_TAG.match(tag) or _SYMBOL_TAG.match(tag))
    return _TRACE.fullmatch(word) is not None


def word_and_lemma(leaf: str) -> tuple[str, str]:
    """The halves of `Geese-goose`. If they hold hyphens of their own, the middle one parts them."""
    hyphens = [i for i in range(1, len(leaf) - 1) if leaf[i] == "-"]
    if not hyphens:
        return leaf, leaf
    middle = hyphens[len(hyphens) // 2]
    return leaf[:middle], leaf[middle + 1 :]


def have_lemmas(leaves: tuple[str, ...]) -> bool:
    """Whether a sentence's leaves are plainly `word-lemma`: all have a hyphen, and one is such as `.-.`."""
    if not all("-" in leaf for leaf in leaves):
        return False
    return any(word == lemma and "-" not in word for word, lemma in map(word_and_lemma, leaves))

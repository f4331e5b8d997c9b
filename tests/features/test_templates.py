import pytest

from tagstruct.errors import UserError
from tagstruct.features.templates import parse_templates

ROLES = {
    "head": ["word", "tag"],
    "mod": ["word", "tag"],
    "span": ["id", "distance", "side"],
    "label": ["side"],
}


def expanded(*texts):
    return [" + ".join(map(str, template)) for template in parse_templates(texts, ROLES, ["head", "mod"])]


def test_braces_list_alternatives_and_one_may_be_empty():
    assert expanded("head.{word,tag}[+1] + {distance,}") == [
        "head.word[+1] + span.distance",
        "head.word[+1]",
        "head.tag[+1] + span.distance",
        "head.tag[+1]",
    ]


def test_a_template_counts_once_in_whatever_order_it_is_written():
    assert len(expanded("head.tag + mod.tag + span", "span+mod.tag+head.tag")) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("head.wrod", "head has word, tag"),
        ("child.word", "the roles are head, mod, span"),
        ("span.distance[1]", "span is not a token"),
        ("head.word + side", "write span.side or label.side"),
        ("head.word mod.word", "is not of the form"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(UserError, match=cause):
        expanded(text)

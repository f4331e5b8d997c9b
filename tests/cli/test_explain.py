def test_the_drawing_and_then_the_heaviest_features(tagstruct, tag_model):
    drawing, decisions = tagstruct("explain", tag_model, "She didn't leave.", "--top", 2).split("\n\n")
    assert drawing.splitlines()[-1].split() == ["She", "did", "n't", "leave", "."]
    assert [line.startswith(" ") for line in decisions.splitlines()] == [False, True, True] * 10


def test_tokens_are_left_as_they_are(tagstruct, mst2_model):
    drawing = tagstruct("explain", mst2_model, "--tokens", "She", "didn't leave.").split("\n\n")[0]
    assert drawing.splitlines()[-1].split() == ["She", "didn't", "leave."]


def test_no_words(tagstruct, tag_model):
    assert "1 to 400 words" in tagstruct("explain", tag_model, " ", status=1)

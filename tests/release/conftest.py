import json

import pytest


def assert_same(now, then):
    """Later versions may add keys, and rounding differs among processors."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_same(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_same(*pair)
    else:
        assert now == (pytest.approx(then, abs=0.01) if isinstance(then, float) else then)


@pytest.fixture
def assert_same_parses():
    """Compares two outputs of `parse --to json`, but for the keys whose values were `wrong`."""

    def compare(now, then, wrong=()):
        def right(record):
            return {key: value for key, value in record.items() if key not in wrong}

        def parses(text):
            return [json.loads(line, object_hook=right) for line in text.splitlines()]

        assert_same(parses(now), parses(then))

    return compare

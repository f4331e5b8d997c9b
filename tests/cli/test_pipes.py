"""Another program sends `parse` a sentence, and waits for its answer."""

import json
import subprocess
import sys
import threading

import pytest

from tagstruct.treebank.arrivals import Arrivals

TABLE = "1\t{}\t_\t_\t_\t_\t_\t_\t_\t_\n2\tsank\t_\t_\t_\t_\t_\t_\t_\t_\n\n"


@pytest.mark.parametrize(
    ("options", "sentence"),
    [([], "{} sank\n"), (["--from", "text"], "{} sank\n\n"), ([], TABLE), ([], "(S (NN {}) (VBD sank))\n\n")],
)
def test_each_sentence_is_answered_before_the_next_is_sent(tag_model, options, sentence):
    command = [
        sys.executable,
        "-m",
        "tagstruct",
        "parse",
        tag_model,
        "--to",
        "json",
        "--threads",
        "2",
        *options,
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            for word in "It", "Ferries":
                process.stdin.write(sentence.format(word))
                process.stdin.flush()
                assert json.loads(process.stdout.readline())["words"] == [word, "sank"]
        finally:
            watchdog.cancel()
    assert process.returncode == 0


def test_an_error_arrives_after_the_items_before_it():
    arrivals = Arrivals(1 // n for n in (1, 0))
    assert next(arrivals) == 1
    with pytest.raises(ZeroDivisionError):
        next(arrivals)
    assert list(arrivals) == []

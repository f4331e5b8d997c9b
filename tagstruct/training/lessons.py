"""From a student's config to the sentences that it is taught: their text, and a teacher for it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from tagstruct.training import overrides
from tagstruct.training.cache import Cache
from tagstruct.training.config import Config, checked, composed, target
from tagstruct.training.teaching import Teacher, check_alike, unseen
from tagstruct.treebank import Sentence, Splits, read, read_treebank
from tagstruct.treebank.files import expand

log = logging.getLogger(__name__)

_SHARED = "seed", "cache", "threads", "device", "backend", "overwrite"


def lessons(
    config: Config, output: Path, splits: Splits, train_teacher: Callable[[Config], object]
) -> Callable[[Cache], list[Sentence]]:
    """The slow work is left to the function that this returns, so that a mistake is refused before any."""
    source = config.data.get("unlabelled")
    if not source:
        return lambda cache: []
    named = target("data.unlabelled", source)() if isinstance(source, dict) else None
    files = [] if named else expand(map(str, source) if isinstance(source, list) else str(source))
    reading = {key: config.data[key] for key in ("encoding", "skip_bad") if key in config.data}
    if config.student.parsed:
        parsed = list(unseen(named or read_treebank(files, **reading), splits))
        check_alike(parsed, splits.train, "data.unlabelled")
        return lambda cache: [replace(sentence, conll_lines=None) for sentence in parsed]
    has_trees = splits.train[0].tree is not None
    to_train = None if config.teacher else _teachers_config(config, has_trees, output / "teacher")

    def teach(cache: Cache) -> list[Sentence]:
        if to_train:
            log.info("training a teacher in %s", to_train.output)
            train_teacher(to_train)
        folder = Path(config.teacher or output / "teacher/model").expanduser()
        teacher = Teacher(folder, config.device, config.backend)
        tokenisation = teacher.parser.tokenisation
        text: Iterable[Sentence] = named or read(
            files, config.student.format, keep_heads=False, tokenisation=tokenisation, **reading
        )
        return teacher.analyse(text, splits, cache)

    return teach


def _teachers_config(student: Config, has_trees: bool, output: Path) -> Config:
    """It learns from the student's treebank, with the same head rules."""
    given, _ = overrides.for_hydra(student.student.teacher_settings)
    teacher = composed(["model=tag" if has_trees else "model=mst2", *given])
    teacher.output, teacher.pretrained = str(output), student.pretrained
    shared = {key: getattr(student, key) for key in _SHARED}
    data = student.data | {"unlabelled": None, "folds": None}
    return replace(checked(teacher), data=data, grammar=student.grammar, **shared)

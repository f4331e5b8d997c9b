"""One training job: from a config to a folder with a model and its metrics."""

import inspect
import json
import logging
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock, Timeout
from omegaconf import DictConfig

from tagstruct import threads
from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules, induce_heads, suitable_heads
from tagstruct.models import storage
from tagstruct.training import config as configs
from tagstruct.training.cache import Cache, fingerprint
from tagstruct.training.loop import Record
from tagstruct.training.pipeline import train
from tagstruct.treebank import Splits
from tagstruct.treebank.corpora import Options

log = logging.getLogger(__name__)

_INCIDENTAL = "output", "overwrite", "cache", "threads", "logger"  # These keys do not change the model.
_LONGEST_NAME = 120


def run(composed: DictConfig, swept: str | None = None) -> None:
    """`swept` has the settings that tell this job from the others of its sweep."""
    with _messages(f"[{swept}] " if swept else ""):
        try:
            config = configs.checked(composed)
            output = Path(config.output).expanduser()
            _train(config, output / _folder_name(swept) if swept else output)
        except Exception as error:
            if swept:  # The other jobs go on, and Hydra shows only the first failure.
                log.error("failed: %s", error)
            raise


def _train(config: configs.Config, output: Path) -> None:
    start, recipe = time.perf_counter(), configs.recipe(config)
    settings = {key: value for key, value in asdict(config).items() if key not in _INCIDENTAL}
    _refuse_to_overwrite(output, settings, config.overwrite)
    splits = _read(config.data)
    rules = _head_rules(config.grammar.heads, splits)
    folder = (
        platformdirs.user_cache_path("tagstruct") / "stages" if config.cache == "default" else config.cache
    )
    cache = Cache(Path(folder).expanduser() if folder else None)
    with _claimed(output), threads.limit(config.threads or threads.cores()):
        _refuse_to_overwrite(output, settings, config.overwrite)
        cascade, metrics = train(splits, rules, recipe, cache, _show)
        _write(output / "config.json", settings)
        storage.save(cascade, output / "model")
        if rules:
            rules.save(output / "heads.yaml")
        _write(
            output / "metrics.json",
            {**metrics, "backend": cascade.backend, "seconds": time.perf_counter() - start},
        )
    for split in ("dev", "test"):
        if split in metrics:
            shown = "f1", "precision", "recall", "uas", "las", "tag_accuracy"
            print(
                f"{split}:",
                "  ".join(f"{key} {metrics[split][key]:.2f}" for key in shown if key in metrics[split]),
            )
    log.info("the model is in %s", output / "model")


def _read(data: dict[str, Any]) -> Splits:
    read = configs.target("data", data)
    known = {*inspect.signature(read.func).parameters, *Options.__annotations__} - {"options"}
    if unknown := set(read.keywords) - known:
        raise UserError(f"the config has no key 'data.{min(unknown)}'; --cfg job lists the keys")
    return read()


def _head_rules(heads: str, splits: Splits) -> HeadRules | None:
    trees = [sentence.tree for sentence in splits.train if sentence.tree]
    if not trees:
        return None
    if heads == "induced":
        return induce_heads(trees)
    return suitable_heads(HeadRules.collins(), trees) if heads == "collins" else HeadRules.load(heads)


def _show(stage: str, record: Record) -> None:
    figures = (f"{name} {value:.4g}" for name, value in record.items() if name != "pass")
    log.info("%s, pass %d: %s", stage, record["pass"], ", ".join(figures))


def _folder_name(swept: str) -> str:
    """The settings themselves if they make a safe name, or else a tidied name with a digest of them."""
    swept = swept.replace("optimizer@", "")
    name = re.sub(r"[^\w=,.+-]+", "_", swept)[:_LONGEST_NAME]
    return name if name == swept else f"{name}-{fingerprint(swept)[:6]}"


def _refuse_to_overwrite(output: Path, settings: dict[str, Any], overwrite: bool) -> None:
    if overwrite or not (output / "model").exists():
        return
    try:
        changed = _first_difference(json.loads((output / "config.json").read_bytes()), settings)
    except (OSError, ValueError):
        changed = "its config"
    if changed:
        raise UserError(
            f"{output} holds a finished model, and {changed} differs; "
            "choose another output=FOLDER, or add overwrite=true"
        )


def _first_difference(old: Any, new: Any, key: str = "") -> str | None:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else key.lstrip(".") or "its config"
    keys = sorted({*old, *new}, key=lambda name: (name != "model", name != "name", name))
    return next(filter(None, (_first_difference(old.get(k), new.get(k), f"{key}.{k}") for k in keys)), None)


@contextmanager
def _claimed(output: Path) -> Iterator[None]:
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"another job is training into {output}; choose another output=FOLDER") from None
    with lock:
        yield


def _write(path: Path, record: dict[str, Any]) -> None:
    draft = path.with_name(f".{path.name}.partial")
    try:
        draft.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise UserError(f"could not write {path}: {error.strerror}") from error


@contextmanager
def _messages(prefix: str) -> Iterator[None]:
    """Send the package's log to standard error, in whichever process a launcher has put the job."""
    logger, handler = logging.getLogger("tagstruct"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter(prefix.replace("%", "%%") + "%(message)s"))
    logger.addHandler(handler)
    before = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]

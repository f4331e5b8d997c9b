"""Weights & Biases: one run a job, fed with the records of metrics.json. No failure here stops training."""

import json
import logging
import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path, PurePath
from typing import Any

from tagstruct.errors import UserError, gist
from tagstruct.runtime import writing
from tagstruct.training.cache import fingerprint

log = logging.getLogger(__name__)

_MODES = "online", "offline", "disabled"
_START_SECONDS, _FINISH_SECONDS = 30, 120
_PIECE = re.compile(r"[^=,'\[\]]+")  # of settings, as in the name of a sweep's job
_LONGEST_NAME = 128  # W&B refuses a longer one.
# By default W&B sends the command, the working folder, the host, the user, the git remote and the packages.
_NOTHING_OF_THE_MACHINE: dict[str, Any] = {
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    "disable_git": True,
    "disable_code": True,
    "save_code": False,
    "host": "tagstruct",
}


@dataclass(frozen=True)
class Options:
    """The keys of conf/logger/wandb.yaml."""

    project: str | None = None
    entity: str | None = None
    group: str | None = None
    tags: Sequence[str] = ()
    mode: str | None = None
    sentences: bool = False


def options(logger: Mapping[str, Any]) -> Options | None:
    """Check the config's `logger`. None stands for local files alone."""
    given = dict(logger)
    if (name := given.pop("name", None)) not in ("local", "wandb"):
        raise UserError(f"logger.name must be local or wandb, not {name}")
    known = [field.name for field in fields(Options)] if name == "wandb" else []
    if unknown := set(given) - set(known):
        remedy = f"the keys are {', '.join(known)}" if known else "for W&B, add logger=wandb"
        raise UserError(f"the config has no key 'logger.{min(unknown)}'; {remedy}")
    if given.get("mode") not in (None, *_MODES):
        raise UserError(f"logger.mode must be one of {', '.join(_MODES)}, not {given['mode']}")
    if not isinstance(tags := given.pop("tags", []), list):
        raise UserError(f"logger.tags must be a list, as in 'logger.tags=[{tags}]'")
    if not isinstance(sentences := given.pop("sentences", False), bool):
        raise UserError(f"logger.sentences must be true or false, not {sentences}")
    texts = {key: str(value) for key, value in given.items() if value is not None}
    return Options(**texts, tags=list(map(str, tags)), sentences=sentences) if name == "wandb" else None


class Tracker:
    """Does nothing before `start`, or after W&B's first failure."""

    def __init__(self) -> None:
        self._run: Any = None
        self._started = self._sends_sentences = False
        self._step = 0
        self._stages: set[str] = set()

    def start(self, asked: Options, output: Path, name: str, config: Mapping[str, Any], key: str) -> None:
        """Open a run in `output`: the one that was opened there before, if that had the same `key`."""
        with self._guarded():
            import wandb

            self._started, self._sends_sentences = True, asked.sentences
            mode: Any = asked.mode or os.environ.get("WANDB_MODE") or "online"
            if mode == "online" and not wandb.login(prompt=False, verify=False):
                log.info("W&B has no API key or is set to offline; `wandb login` connects it")
                mode = "offline"
            run_id = _run_id(output / "wandb" / "run.json", f"{key} {asked.entity} {asked.project}")

            def open_run(mode: Any) -> Any:
                # The mode of `init` alone would leave W&B's own error reports online.
                wandb.setup(wandb.Settings(mode=mode))
                return wandb.init(
                    entity=asked.entity,
                    project=asked.project,
                    group=asked.group and _as_a_name(asked.group),
                    tags=asked.tags,
                    name=_as_a_name(name),
                    id=run_id,
                    resume="allow",
                    dir=output,
                    config=_without_folders(dict(config)),
                    settings=wandb.Settings(
                        silent=True,
                        console="off",
                        **_NOTHING_OF_THE_MACHINE,
                        init_timeout=_START_SECONDS,
                        finish_timeout=_FINISH_SECONDS,
                    ),
                )

            try:
                self._run = open_run(mode)
            except wandb.errors.CommError as error:
                log.warning("W&B is out of reach, so the run is kept offline (%s)", gist(error))
                wandb.teardown()
                self._run = open_run("offline")
            if self._run.offline:
                log.info("W&B run, for `wandb sync` to upload: %s", self._run.sync_dir)
            elif not self._run.disabled:
                log.info("W&B run: %s", self._run.url)

    def record(self, stage: str, record: Mapping[str, float]) -> None:
        """One pass of one stage, as `full/dev_f1` or `arcs/duality_gap` against that stage's `pass`."""
        if self._run is None:
            return
        with self._guarded():
            if stage not in self._stages:
                self._stages.add(stage)
                self._run.define_metric(f"{stage}/*", step_metric=f"{stage}/pass")
            self._log({f"{stage}/{name.replace(' ', '_')}": value for name, value in record.items()})

    def results(self, metrics: Mapping[str, Any]) -> None:
        if self._run is None:
            return
        with self._guarded():
            import wandb

            row = {
                f"{section}/{name}": value
                for section in ("dev", "dev_text", "test", "pruning")
                for name, value in metrics.get(section, {}).items()
            }
            errors = metrics["breakdown"]
            tables = {name: errors.get(name) for name in ("by_label", "by_length")}
            if self._sends_sentences:
                tables["worst_parses"] = list(map(_as_text, errors.get("worst", ())))
            for name, rows in tables.items():
                if rows:
                    row[name] = wandb.Table(list(rows[0]), [list(entry.values()) for entry in rows])
            self._log(row)

    def finish(self, failed: bool) -> None:
        if self._started:
            with self._guarded():
                import wandb

                wandb.teardown(exit_code=int(failed))  # This also finishes the run.

    def _log(self, row: Mapping[str, Any]) -> None:
        """A resumed job tells all its passes again, under the same steps. W&B drops those that it has."""
        self._run.log(dict(row), step=self._step, commit=True)
        self._step += 1

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # W&B exits if its service has died.
            log.warning("going on without W&B, which failed: %s", gist(error))
            self._run = None


@contextmanager
def tracked() -> Iterator[Tracker]:
    """A tracker whose run is closed however the job ends."""
    tracker, failed = Tracker(), True
    try:
        yield tracker
        failed = False
    finally:
        tracker.finish(failed)


def _without_folders(value: Any) -> Any:
    """A digest stands for the folder of each local path, so that files of one name can be told apart."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    if not isinstance(value, str):
        return value
    return _PIECE.sub(lambda piece: _without_folder(piece[0]), _without_folder(value))


def _without_folder(text: str) -> str:
    path = PurePath(text)
    is_local = len(path.parts) > 1 and os.path.isdir(os.path.expanduser(path.parts[0]))
    return f"{fingerprint(str(path.parent))[:6]}/{path.name}" if is_local else text


def _as_a_name(text: str) -> str:
    text = _without_folders(text)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 7]}-{fingerprint(text)[:6]}"


def _run_id(path: Path, key: str) -> str:
    """Random rather than a digest of `key`, since W&B never takes the ID of a deleted run again."""
    text = writing.text_of(path)
    if re.fullmatch(r'\{"[0-9a-f]{32} .*": "[0-9a-f]{12}"\}', text):
        if earlier := json.loads(text).get(key):
            return earlier
    elif os.path.lexists(path):
        raise writing.in_the_way(path)
    run_id = secrets.token_hex(6)
    path.parent.mkdir(exist_ok=True)
    writing.write_file(path, json.dumps({key: run_id}).encode())
    return run_id


def _as_text(entry: Mapping[str, Any]) -> dict[str, Any]:
    def text(parse: Mapping[str, Any]) -> str:
        if "tree" in parse:
            return parse["tree"] or ""
        columns = [entry["words"], parse["heads"], *filter(None, [parse["relations"]])]
        return " ".join("/".join(map(str, word)) for word in zip(*columns, strict=True))

    return {
        "score": entry["score"],
        "sentence": " ".join(entry["words"]),
        "gold": text(entry["gold"]),
        "predicted": text(entry["predicted"]),
        "where": _without_folders(entry["where"]),
    }

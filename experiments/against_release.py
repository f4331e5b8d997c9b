"""Train and parse with this code and with the last release, and compare their dev scores and their CPU time.

The release is unpacked from git into the output folder. Each side has one thread, and the two take turns of
half a second, so that whatever else the machine is doing slows both alike. Compilation is left out.
"""

import json
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import runs

RELEASE = "2f74d72"  # version 0.2
ROOT = Path(__file__).parents[1]
TURN_SECONDS = 0.5
TIMED_WORDS = 100_000
BRIEFLY = "data=demo", "tagger.folds=0", "pruner.folds=0", "pruner.passes=1", "model.passes=1"

# This uses only what both versions offer.
TIME_PARSING = f"""
import json, pathlib, sys, time
import tagstruct
from hydra.utils import instantiate

run, setting = pathlib.Path(sys.argv[1]), sys.argv[2]
config = json.loads((run / "config.json").read_bytes())
parser, dev = tagstruct.load(run / "model"), instantiate(config["data"]).dev
copies = 1 + {TIMED_WORDS} // sum(len(sentence.words) for sentence in dev)
for sentences in (dev[:50], dev * copies):  # The first round warms up.
    start = time.process_time()
    for result in parser.parse(sentences, keep_tags=config["tags"] == "given", threads=1, setting=setting):
        result.tree
(run / "parsing_seconds.txt").write_text(str(time.process_time() - start))
"""


def in_turns(codes: Sequence[Path], commands: Sequence[Sequence[object]]) -> list[float]:
    """Run Python with each command on its version of the code, and give the CPU seconds that each took."""
    waiting, seconds = [], {}
    for code, command in zip(codes, commands, strict=True):
        environment = os.environ | {"PYTHONPATH": str(code), "OMP_NUM_THREADS": "1"}
        arguments = [sys.executable, "-P", *map(str, command)]
        # A stopped process in our own session would be hung up on when the shell that started us ends.
        waiting.append(
            subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL, start_new_session=True)
        )
        waiting[-1].send_signal(signal.SIGSTOP)
    processes = list(waiting)
    try:
        while waiting:
            os.kill(waiting[0].pid, signal.SIGCONT)
            time.sleep(TURN_SECONDS)
            ended, status, usage = os.wait4(waiting[0].pid, os.WNOHANG)
            process = waiting.pop(0)
            if not ended:
                waiting.append(process)
                os.kill(process.pid, signal.SIGSTOP)
            elif status:
                sys.exit(f"failed with status {os.waitstatus_to_exitcode(status)}: {process.args}")
            else:
                seconds[process] = usage.ru_utime + usage.ru_stime
    finally:
        for process in waiting:
            process.kill()
    return [seconds[process] for process in processes]


def main() -> None:
    parser = runs.arguments(__doc__, "against_release")
    parser.add_argument(
        "--corpora", nargs="+", default=["wsj_sample", "hungarian"], help="experiments to run"
    )
    parser.add_argument(
        "--trained", action="store_true", help="only time parsing, with the last run's models"
    )
    args = parser.parse_args()
    codes = runs.unpacked(RELEASE, args.output / "release"), ROOT

    def train(folders: Sequence[Path], *settings: str) -> list[float]:
        command = "-m", "tagstruct.train", *settings, "overwrite=true", "cache=null", "threads=1"
        return in_turns(codes, [(*command, f"output={folder}") for folder in folders])

    def parse(folders: Sequence[Path], setting: str) -> list[float]:
        in_turns(codes, [("-c", TIME_PARSING, folder, setting) for folder in folders])
        return [float((folder / "parsing_seconds.txt").read_text()) for folder in folders]

    def row(corpus: str) -> list[object]:
        folders, training = [args.output / corpus / side for side in ("release", "now")], [math.nan] * 2
        if not args.trained:
            train([folder / "warm_up" for folder in folders], f"+experiment={corpus}", *BRIEFLY)
            training = train(folders, f"+experiment={corpus}", *args.settings)
        times = training, parse(folders, "accurate"), parse(folders, "fast")
        dev = [json.loads((folder / "metrics.json").read_bytes())["dev"] for folder in folders]
        scores = [side.get("f1", side.get("las")) for side in dev]
        return [corpus, *scores, *(before / now for before, now in times), round(training[1], 0)]

    speeds = (f"{job}, times as fast" for job in ("Training", "Accurate", "Fast"))
    runs.table(["", "Dev F1 or LAS, released", "Now", *speeds, "Training now, s"], map(row, args.corpora))


if __name__ == "__main__":
    main()

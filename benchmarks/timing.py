"""Timing two ways to do one job, by turns, so that a busy moment hurts both alike."""

import gc
import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Each side runs until it has had this many turns and seconds, or its first turn was this slow.
TURNS, SECONDS, SLOW = 3, 0.6, 8.0


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """For a call, the growth of the process at its peak; for a command, its whole peak."""
    answer: object


class Command:
    """A whole process. Its answer is what it prints."""

    def __init__(self, *words):
        self.words = [str(word) for word in words]

    def cost(self):
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        _forget_peak()  # A child starts from its parent's.
        started = time.perf_counter()
        process = subprocess.Popen(
            self.words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, text=True
        )
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise RuntimeError(f"{self.words} failed:\n{printed}")
        return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, printed)


def _status(field):
    with suppress(OSError):
        return int(re.search(field + r":\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    return float("nan")


def _forget_peak():
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def once(work):
    if isinstance(work, Command):
        return work.cost()
    _forget_peak()
    before, started = _status("VmRSS"), time.perf_counter()
    answer = work()
    return Cost(time.perf_counter() - started, _status("VmHWM") - before, answer)


def race(*works):
    """Each one's best time and largest peak. The first turn, which may compile, has no say in
    memory, and has none in time unless it is a peer's and too slow to repeat."""
    gc.collect()
    turns = [[once(work)] for work in works]

    def wants_more(at):
        first, *later = turns[at]
        if first.seconds > SLOW:
            return at == 0 and not later
        return len(later) < TURNS or (sum(t.seconds for t in later) < SECONDS and len(later) < 50)

    while waiting := [at for at in range(len(works)) if wants_more(at)]:
        for at in waiting:
            turns[at][-1] = turns[at][-1]._replace(answer=None)
            turns[at].append(once(works[at]))
    counted = [each[1:] or each for each in turns]
    return [
        Cost(min(t.seconds for t in each), max(t.megabytes for t in each), each[-1].answer)
        for each in counted
    ]


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|" + "---|" * len(cells))

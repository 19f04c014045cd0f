"""Timing two ways to do one job, by turns, so that a busy moment hurts both alike."""

import argparse
import gc
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Each side runs until it has had this many turns and seconds; a slow one has fewer turns.
TURNS, SECONDS, SLOW = 3, 0.3, 8.0


# A child's peak memory starts from its parent's, so a small process has to be the parent.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - started, usage.ru_maxrss, sum(usage[:2]), file=sys.stderr)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """For a call, the growth of the process at its peak; for a command, its whole peak."""
    answer: object
    cpu: float = float("nan")
    """A command's user and system seconds, which a busy machine affects less."""


class Command:
    """A whole process. Its answer is what it prints. `fresh` is deleted before each run."""

    def __init__(self, *words, fresh=None):
        self.words, self.fresh = [str(word) for word in words], fresh

    def cost(self):
        if self.fresh:
            self.fresh.unlink(missing_ok=True)
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        launch = [sys.executable, "-S", "-c", LAUNCHER, *self.words]
        done = subprocess.run(launch, capture_output=True, env=environment, text=True)
        if done.returncode:
            raise RuntimeError(f"{self.words} failed:\n{done.stderr}")
        elapsed, kilobytes, cpu = map(float, done.stderr.splitlines()[-1].split())
        return Cost(elapsed, kilobytes / 1024, done.stdout, cpu)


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
        if first.seconds > SLOW / 8:
            return len(later) < TURNS - 1
        return len(later) < TURNS or (sum(t.seconds for t in later) < SECONDS and len(later) < 50)

    while waiting := [at for at in range(len(works)) if wants_more(at)]:
        for at in waiting:
            turns[at][-1] = turns[at][-1]._replace(answer=None)
            turns[at].append(once(works[at]))
    counted = [each[1:] or each for each in turns]
    return [
        Cost(
            min(t.seconds for t in each),
            max(t.megabytes for t in each),
            each[-1].answer,
            min(t.cpu for t in each),
        )
        for each in counted
    ]


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def print_race_header():
    print_header("work", "farout", "peak MB", "peer", "peak MB", "peer / farout", "in CPU time")


def print_race(name, ours, peer):
    costs = (f for cost in (ours, peer) for f in (seconds(cost.seconds), f"{cost.megabytes:,.0f}"))
    print_row(name, *costs, f"{peer.seconds / ours.seconds:.2f}x", f"{peer.cpu / ours.cpu:.2f}x")


def run_chosen(works, about, parts=None):
    """Run the work that the command line names, or all. Each takes a folder and a scale.

    `parts` are works that run only by name."""
    named = works | (parts or {})
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("work", nargs="?", choices=list(named))
    parser.add_argument("--scale", type=float, default=1, help="a share of the usual size")
    asked = parser.parse_args()
    for name in [asked.work] if asked.work else works:
        with tempfile.TemporaryDirectory() as folder:
            named[name](Path(folder), asked.scale)
        print()


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|" + "---|" * len(cells))

"""Room on the disk for what does not fit in memory."""

import shutil
import tempfile
import weakref
from itertools import count
from pathlib import Path


class Scratch:
    """A private folder that goes when nothing refers to it any more."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="farout-"))
        self._numbers = count()
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def new(self, suffix: str) -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"

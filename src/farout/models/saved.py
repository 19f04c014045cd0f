"""The model file: arrays and a JSON description in the safetensors layout, with a checksum."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as packed

from farout.arrays import Array
from farout.errors import FormatError, InputError
from farout.models import format1, format2
from farout.models.serialising import flattened, rebuilt
from farout.tables.files.atomic import atomically

FORMAT = 3
"""Raise it, and migrate the old one, when a saved field is renamed or changes its meaning."""

KEY = "farout-model"
DESCRIPTION = "description"


class Checkable(Protocol):
    def check(self) -> None:
        """Raise ValueError unless every shape and index is sound."""


M = TypeVar("M", bound=Checkable)


def write(model: Checkable, path: str | os.PathLike[str]) -> None:
    arrays: dict[str, Array] = {}
    description = json.dumps(flattened(model, arrays), allow_nan=False, separators=(",", ":"))
    arrays[DESCRIPTION] = np.frombuffer(description.encode(), np.uint8)
    # One entry, because the order of several would differ from run to run.
    contents = packed(arrays, {KEY: json.dumps({"format": FORMAT, "sha256": _checksum(arrays)})})
    with atomically(Path(path)) as temporary:
        temporary.write_bytes(contents)


def read(path: str | os.PathLike[str], kind: type[M]) -> M:
    """The model in a file of any format so far, once it has passed its `check`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}. Make one with farout fit.")
    try:
        version, arrays = _verified_arrays(path)
        description = json.loads(arrays[DESCRIPTION].tobytes())
        if version == 1:
            description = format1.migrated(description, arrays)
        if version <= 2:
            description = format2.migrated(description, arrays)
        model: M = rebuilt(description, kind, arrays)
        model.check()
    except FormatError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except SafetensorError:
        raise FormatError(
            f"{path} is not a farout model, or is truncated or damaged. Copy or fit it again."
        ) from None
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise FormatError(f"{path} is damaged: {error}. Copy or fit the model again.") from None
    return model


def _verified_arrays(path: Path) -> tuple[int, dict[str, Array]]:
    with safe_open(path, "numpy") as file:
        if KEY not in (metadata := file.metadata() or {}):
            raise FormatError(f"{path} is not a farout model. Make one with farout fit.")
        stamp = json.loads(metadata[KEY])
        if stamp["format"] > FORMAT:
            raise FormatError(
                f"{path} is from a newer farout: it has model format {stamp['format']}, and this"
                f" version reads up to {FORMAT}. Upgrade farout."
            )
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    if stamp["format"] < 1 or stamp["sha256"] != _checksum(arrays):
        raise ValueError("its contents do not match their checksum, so it has been altered")
    return stamp["format"], arrays


def _checksum(arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()

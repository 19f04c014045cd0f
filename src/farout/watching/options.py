"""The options of a watch. The state remembers each one until it is given again."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from farout.methods.protocol import Method
from farout.methods.registry import resolve
from farout.models.shifts.periods import PERIODS
from farout.requiring import require_choice
from farout.tables.files.options import Reading
from farout.tables.layout import as_names
from farout.treatment.decisions import Decisions

NAMES = ("columns", "ignore", "by", "series", "key", "time")


@dataclass(frozen=True)
class Options:
    values: Mapping[str, Any]
    given: Mapping[str, Any] = field(default_factory=dict)
    """Those of them that this run was given."""

    @classmethod
    def of(cls, given: Mapping[str, Any], earlier: Mapping[str, Any] | None) -> "Options":
        """`given` are the arguments of `watch`, of which None stands for one that was left out."""
        said = {name: value for name, value in given.items() if value is not None}
        if said.get("time") is True:
            del said["time"]
        for name in NAMES & said.keys():
            said[name] = said[name] if said[name] is False else list(as_names(said[name]))
        for name in {"rules", "decisions"} & said.keys():
            if isinstance(said[name], str | os.PathLike):
                said[name] = str(Path(said[name]).absolute())
        if "every" in said:
            require_choice("every", said["every"], PERIODS)
        own = {*NAMES, "every", "rules", "decisions", "method", *_reading_names()}
        settings = {name: said.pop(name) for name in said.keys() - own}
        if settings or "method" in said:
            named = said.get("method", (earlier or {}).get("method", "auto"))
            method = resolve(named, settings)
            said |= {"method": method.name, "settings": asdict(method)}
        return cls({**(earlier or {}), **said}, said)

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name)

    @property
    def stored(self) -> dict[str, Any]:
        """As JSON holds them, with the digest of all that a fit depends on."""
        values = dict(self.values)
        if isinstance(decisions := values.get("decisions"), Decisions):
            values["decisions"] = decisions.path and str(decisions.path.absolute())
        learned = [self.method.name, asdict(self.method), self.learning, self["series"]]
        if isinstance(self["rules"], str):
            with suppress(OSError):  # The fit will say what is wrong with the file.
                learned[2] = [{**self.learning, "rules": None}, Path(self["rules"]).read_bytes()]
        digest = hashlib.sha256(json.dumps(learned, default=str).encode()).hexdigest()
        plain: dict[str, Any] = json.loads(json.dumps({**values, "digest": digest}, default=str))
        return plain

    @property
    def method(self) -> Method:
        return resolve(self["method"] or "auto", self["settings"])

    @property
    def learning(self) -> dict[str, Any]:
        """Those that `fit` and `scan` both take."""
        return {name: self[name] or None for name in ("columns", "ignore", "by", "rules")}

    def reading(self, table: Any) -> dict[str, Any]:
        """How to read it. What was once said of a file does not hold for a table in memory."""
        said = self.values if isinstance(table, str | os.PathLike) else self.given
        return {name: said[name] for name in _reading_names() if name in said}

    def decisions(self, state: Path) -> Decisions:
        """Those that were named, or else any beside the state, where a review puts them."""
        if self["decisions"] is None:
            return Decisions(f"{state}.decisions")
        return Decisions.load(self["decisions"])


def _reading_names() -> list[str]:
    return [each.name for each in fields(Reading) if each.metadata]

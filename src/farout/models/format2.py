"""The migration of models in format 2. Like that of format 1, it imports none of the classes."""

from typing import Any

from farout.arrays import Array


def migrated(model: Any, arrays: dict[str, Array]) -> Any:
    """The description in format 3. Any array that it needs is added to `arrays`."""
    fields = model["fields"]
    _without_context(fields["fitted"], len(fields["layout"]["fields"]["columns"]), arrays)
    _unnumbered(model)
    return model


def _unnumbered(plain: Any) -> None:
    """Records knew their baseline by the number of the further column that held its centre."""
    if isinstance(plain, dict):
        fields, tag = plain.get("fields"), plain.get("tag")
        if isinstance(fields, dict) and tag == "context":
            del fields["column"]
        elif isinstance(fields, dict) and tag in ("term", "relation"):
            fields["on_baseline"] = fields.pop("less" if tag == "term" else "centre", -1) >= 0
        plain = [*plain.values()]
    for each in plain if isinstance(plain, list) else ():
        _unnumbered(each)


def _without_context(fit: Any, columns: int, arrays: dict[str, Array]) -> None:
    """Context came as further columns, which a fit counted after the table's own."""
    fields = fit["fields"]
    if fit["tag"] == "fit under rules":
        main = fields["members"][0]["fields"]
        main["columns"] = [at for at in main["columns"] if at < columns]
        _without_context(main["fitted"], len(main["columns"]), arrays)
    elif fit["tag"] == "threshold":
        for side in ("low", "high"):
            name = fields["extent"]["fields"][side]["array"]
            arrays[name] = arrays[name][:columns]

"""Labels as people write them, turned into abnormal, normal or unknown for each row."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from farout.arrays import Array
from farout.engine.table import Table
from farout.errors import InputError, OptionError, hint
from farout.tables.source import Part, unnamed
from farout.text import counted, listed
from farout.treatment.matching import Matched

ABNORMAL, NORMAL, UNKNOWN = 1, 0, -1
Marks: TypeAlias = NDArray[np.int8]

UNKNOWN_WORDS = {"", "?", "-", "na", "n/a", "nan", "<na>", "none", "null", "unknown", "unlabelled"}
UNKNOWN_WORDS |= {"unlabeled", "undecided", "pending"}
NORMAL_WORDS = {"0", "false", "f", "no", "n", "normal", "ok", "okay", "good", "fine", "benign"}
NORMAL_WORDS |= {"legit", "legitimate", "genuine", "valid", "clean", "inlier", "healthy", "pass"}
NORMAL_WORDS |= {"negative", "nominal", "ham", "not fraud", "no fraud", "no fault", "no failure"}
ABNORMAL_WORDS = {"1", "true", "t", "yes", "y", "abnormal", "anomaly", "anomalous", "outlier"}
ABNORMAL_WORDS |= {"fraud", "fraudulent", "attack", "intrusion", "malicious", "malignant", "bad"}
ABNORMAL_WORDS |= {"fault", "faulty", "fail", "failed", "failure", "defect", "defective", "error"}
ABNORMAL_WORDS |= {"invalid", "positive", "spam"}
# More kinds of label than this are surely a column of something else.
MOST_KINDS = 120


@dataclass(frozen=True, eq=False)
class Labels:
    marks: Marks
    notes: tuple[str, ...] = ()


class _Coded(NamedTuple):
    words: list[str]
    codes: Marks


def in_column(table: Table, name: str, abnormal: Sequence[object] | None) -> Labels:
    pieces = table.mapper(partial(_coded_part, name), table.source.parts, "Reading labels")
    return _marked(list(pieces), abnormal)


def in_array(given: Any, rows: int, abnormal: Sequence[object] | None) -> Labels:
    values = np.asarray(given, dtype=object if isinstance(given, list | tuple) else None)
    if values.shape not in ((rows,), (rows, 1)):
        raise OptionError(
            f"labels must be a column's name, or one label for each of the {rows:,} rows; these"
            f" have shape {values.shape}."
        )
    values = values.ravel()
    series = pl.Series(values if values.dtype.kind in "biuf" else [*map(str, values)])
    return _marked([_coded(series)], abnormal)


def with_answers(known: Labels, matched: Matched) -> Labels:
    """Answers overrule labels. A model keeps its notes, so the one made here quotes no row."""
    marks, answers = known.marks.copy(), matched.answers
    marks[list(answers)] = np.where(list(answers.values()), ABNORMAL, NORMAL)
    note = (
        f"{counted(len(matched.stale), 'decision')} not used, because the row has changed or is"
        " not in this table."
    )
    return Labels(marks, known.notes + (note,) * bool(matched.stale))


def word(label: object) -> str:
    """One spelling for 1, 1.0 and "1", and for "Normal." and "normal"."""
    return str(label).strip().casefold().removesuffix(".0").removesuffix(".")


def _coded_part(name: str, part: Part) -> _Coded:
    return _coded(unnamed(part.read([name]).to_series()))


def _coded(series: pl.Series) -> _Coded:
    if series.n_unique() > MOST_KINDS:
        raise InputError(
            f"The labels take {series.n_unique():,} different values. They should say only whether"
            " each row is normal or abnormal."
        )
    texts = series.cast(pl.String).fill_null("")
    distinct = texts.unique()
    codes = texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int8)
    return _Coded([*map(word, distinct)], codes)


def _marked(pieces: Sequence[_Coded], abnormal: Sequence[object] | None) -> Labels:
    counts = Counter[str]()
    for words, codes in pieces:
        for each, count in zip(words, np.bincount(codes).tolist(), strict=True):
            counts[each] += count
    chosen = abnormal_words(counts, abnormal)
    mark = {
        w: ABNORMAL if w in chosen else UNKNOWN if w in UNKNOWN_WORDS else NORMAL for w in counts
    }
    marks: list[Array] = [np.array([mark[w] for w in words], np.int8)[c] for words, c in pieces]
    obvious = abnormal is not None or set(chosen) <= ABNORMAL_WORDS
    note = (
        f"Taken as abnormal: {_quoted(chosen)}. To choose other labels, give abnormal (--abnormal)."
    )
    return Labels(np.concatenate(marks), () if obvious or not chosen else (note,))


def abnormal_words(counts: Counter[str], named: Sequence[object] | None) -> list[str]:
    """Which of the labels mean abnormal: those named, or those that leave no real doubt."""
    known = [each for each, _ in counts.most_common() if each not in UNKNOWN_WORDS]
    if named is not None:
        for each in map(word, named):
            if each not in counts:
                raise OptionError(f'No row is labelled "{each}". {hint(each, known)}')
        return [*map(word, named)]
    strange = [each for each in known if each not in NORMAL_WORDS | ABNORMAL_WORDS]
    # -1 is an outlier to some libraries and unlabelled to others; 2 may be either class.
    if not any(each.lstrip("-+").replace(".", "").isdigit() for each in strange):
        if not strange or len(known) == 1 or NORMAL_WORDS.intersection(known):
            return [each for each in known if each not in NORMAL_WORDS]
        if known[0] in strange and 2 * counts[known[0]] > sum(counts[each] for each in known):
            return known[1:]
    labels = listed([f'"{each}" ({counted(counts[each], "row")})' for each in known])
    raise OptionError(
        f"Cannot tell which of the labels {labels} mean abnormal. Use 1 for abnormal, 0 for normal"
        " and a blank for unknown, or name the abnormal ones in abnormal (--abnormal)."
    )


def _quoted(words: Collection[str]) -> str:
    return listed([f'"{each}"' for each in words])

"""Relations that hold to within rounding: sums and products, written out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.profile import Profile
from farout.methods.auto.relation import Relation
from farout.methods.auto.scales import LOG, RAW
from farout.methods.auto.terms import Term
from farout.text import number

# The share of rows in which a formula must hold.
HOLDS = 0.9
# A formula's error is at most this share of its column's spread, or it is just a trend.
TIGHT = 0.1


def as_formula(
    relation: Relation,
    terms: Sequence[Term],
    profiles: Mapping[int, Profile],
    names: Sequence[str],
    columns: Floats,
    rows: Ints,
) -> Relation:
    """The relation with its formula, if round weights reproduce its column in these rows."""
    power, profile = relation.scale.power, profiles[relation.column]
    parts = [
        (term.column, weight / term.spread / (term.scale.unit if power == RAW else 1))
        for term, weight in zip((terms[at] for at in relation.terms), relation.weights, strict=True)
        if term.scale and term.scale.power == power and not term.bent and term.column in profiles
    ]
    if power not in (RAW, LOG) or not parts or relation.gain < 1.5:
        return relation
    sources = [column for column, _ in parts]
    weights = np.array([weight for _, weight in parts]) * (relation.scale.unit if power else 1)
    values = columns[[relation.column, *sources]].take(rows, axis=1)
    steps = np.array([[profiles[at].digits.step] for at in [relation.column, *sources]])
    if power == LOG:
        values = values[:, (values > 0).all(axis=0)]
    if values.shape[1] < max(len(rows) / 2, 8 + 2 * len(parts)):
        return relation
    slack = steps / 2 + 1e-6 * np.abs(values)
    stretch = np.ones(1) if power == RAW else values[0]
    if power == LOG:
        values, slack = np.log(values), slack / values
    for digits in range(1, 8):
        round_weights = _significant(weights, digits) if power == RAW else _halves(weights, digits)
        left = values[0] - round_weights @ values[1:]
        allowed = slack[0] + np.abs(round_weights) @ slack[1:]
        constant = _constant(left, allowed, power)
        errors = np.abs(left - constant)
        if (errors <= allowed).mean() >= HOLDS:
            break
    else:
        return relation
    if np.quantile(errors * stretch, HOLDS) > TIGHT * profile.spread:
        return relation
    words = [(names[at], w) for at, w in zip(sources, round_weights, strict=True) if w]
    written = _sum(words, constant) if power == RAW else _product(words, float(np.exp(constant)))
    exact = bool((errors <= slack[0]).mean() >= 0.95)
    return replace(relation, formula=f"{names[relation.column]} = {written}", exact=exact)


def _significant(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values])


def _halves(powers: Floats, digits: int) -> Floats:
    return np.round(powers * 2) / 2 if digits == 1 else np.round(powers, 2)


def _constant(left: Floats, allowed: Floats, power: float) -> float:
    """The roundest constant that serves as well as the best one."""
    best = float(np.median(left))
    plain = np.array([best if power == RAW else np.exp(np.clip(best, -600, 600))])
    close = 0.2 * float(np.median(allowed))
    for digits in range(1, 8):
        rounded = float(_significant(plain, digits)[0])
        for constant in (0.0, rounded if power == RAW else float(np.log(rounded))):
            if abs(constant - best) <= close:
                return constant
    return best


def _sum(parts: Sequence[tuple[str, float]], constant: float) -> str:
    pieces = [(w, name if abs(w) == 1 else f"{number(abs(w))} * {name}") for name, w in parts]
    if constant:
        pieces.append((constant, number(abs(constant))))
    pieces.sort(key=lambda piece: piece[0] < 0)
    return " ".join(f"{'-' if w < 0 else '+'} {text}" for w, text in pieces).removeprefix("+ ")


def _product(parts: Sequence[tuple[str, float]], constant: float) -> str:
    def powers(sign: int) -> list[str]:
        return [n if w == sign else f"{n}^{number(abs(w))}" for n, w in parts if w * sign > 0]

    above = [number(constant)] * (constant != 1 or not powers(1)) + powers(1)
    return " / ".join([" * ".join(above), *powers(-1)])

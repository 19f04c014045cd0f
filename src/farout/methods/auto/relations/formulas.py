"""Relations that hold to within rounding: sums and products, written out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farout.arrays import Bools, Floats, Ints, counts_by_line
from farout.methods.auto.marginal.scales import LOG, RAW
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relation import Relation
from farout.text import number

# The share of rows in which a formula must hold, and in which an exact one gives the very value.
HOLDS, HOLDS_EXACTLY = 0.9, 0.95
# A formula's error is at most this share of its column's spread, or it is just a trend.
TIGHT = 0.1
# This many breaks, nearly all on one side, suggest a part that the table lacks.
LOPSIDED_ROWS = 8
# A relation with a smaller gain is too loose to be a formula.
LEAST_GAIN = 1.2


def with_formula(relation: Relation, sample: Predictors, rows: Ints) -> Relation:
    """The relation with its formula, if round weights reproduce its column in these rows."""
    power = relation.scale.power
    tight = power in (RAW, LOG) and relation.gain >= LEAST_GAIN
    if not (tight and (parts := _plain_weights(relation, sample))):
        return relation
    columns = [relation.column, *parts]
    values = sample.columns[columns].take(rows, axis=1)
    if power == LOG:
        values = values[:, (values > 0).all(axis=0)]
    if values.shape[1] < max(len(rows) / 2, 8 + 2 * len(parts)):
        return relation
    slack = np.array([[sample.profiles[at].digits.step / 2] for at in columns])
    slack, stretch = slack + 1e-6 * np.abs(values), np.ones(1)
    if power == LOG:
        values, slack, stretch = np.log(values), slack / values, values[0]
    if not (found := _round_fit(values, slack, np.array([*parts.values()]), power)):
        return relation
    weights, constant, residuals, holds = found
    errors = np.abs(residuals)
    if np.quantile(errors * stretch, HOLDS) > TIGHT * sample.profiles[relation.column].spread:
        return relation
    # Rows of nothing but zeros obey any formula, so they cannot show that this one is exact.
    met = (errors <= slack[0])[values.any(axis=0)]
    words = [(sample.names[at], w) for at, w in zip(parts, weights, strict=True) if w]
    written = (
        written_sum(words, constant) if power == RAW else _product(words, float(np.exp(constant)))
    )
    return replace(
        relation,
        formula=f"{sample.names[relation.column]} = {written}",
        exact=bool(len(met) and met.mean() >= HOLDS_EXACTLY),
        lopsided=is_lopsided(residuals[~holds]),
        is_result=len(words) > 1 and bool(weights.min() >= 0),
        is_copy=[weight for _, weight in words] == [1] and constant == 0,
    )


def is_lopsided(breaks: Floats) -> bool:
    """From the residuals of the rows that break a formula."""
    return len(breaks) >= LOPSIDED_ROWS and bool(abs(np.sign(breaks).mean()) > 0.8)


def _plain_weights(relation: Relation, sample: Predictors) -> dict[int, float]:
    """By column, the weights of the measures that enter on the relation's own scale."""
    weights, scale = {}, relation.scale
    for at, weight in zip(relation.terms.tolist(), relation.weights.tolist(), strict=True):
        term = sample.terms[at]
        if term.scale and sample.powers[at] == scale.power and term.column in sample.profiles:
            units = scale.unit / term.scale.unit if scale.power == RAW else 1.0
            weights[term.column] = weight / term.spread * units
    return dict(sorted(weights.items()))


def _round_fit(
    values: Floats, slack: Floats, weights: Floats, power: float
) -> tuple[Floats, float, Floats, Bools] | None:
    """The roundest weights and constant that give the first of `values` from the others to
    within their `slack`, the residuals, and the rows in which they do."""
    if power == RAW:
        tried = np.array([_significant(weights, digits) for digits in range(1, 8)])
    else:
        tried = np.array([np.round(weights * 2) / 2, np.round(weights, 2)])
    lefts, slacks = values[0] - tried @ values[1:], slack[0] + np.abs(tried) @ slack[1:]
    # Rows that are both close to a constant are close to each other, which is quicker to see.
    apart = np.abs(lefts[:, 1:] - lefts[:, :-1]) > slacks[:, 1:] + slacks[:, :-1]
    for at in np.flatnonzero(counts_by_line(apart) <= 2 * (1 - HOLDS) * values.shape[1] + 1):
        constant = _constant(lefts[at], slacks[at], power)
        holds = np.abs(lefts[at] - constant) <= slacks[at]
        if holds.mean() >= HOLDS:
            return tried[at], constant, lefts[at] - constant, holds
    return None


def _significant(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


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


def written_sum(parts: Sequence[tuple[str, float]], constant: float) -> str:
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

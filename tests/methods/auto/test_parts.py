"""The default method's numerical parts, against definitions and plain routines."""

from statistics import NormalDist

import numpy as np
import pytest

from farout.methods.auto.marginal.digits import fit_digits, last_place
from farout.methods.auto.marginal.distribution import Distributions, fit_distribution
from farout.methods.auto.marginal.scales import LOG, RAW, ROOT, Scale
from farout.methods.auto.relations.trimming import Design


@pytest.mark.parametrize("power", [RAW, ROOT, LOG])
def test_a_scale_has_the_inverse_and_slope_that_it_claims(power):
    scale, values = Scale(power, 0.5), np.array([-40, -0.2, 0, 0.3, 0.7, 9, 1e6])
    assert scale.inverse(scale.forward(values)) == pytest.approx(values)
    step = 1e-6 * (1 + np.abs(values))
    rise = scale.forward(values + step) - scale.forward(values - step)
    assert scale.slope(values) == pytest.approx(rise / (2 * step), rel=1e-4)


def test_a_fitted_density_integrates_to_one_and_matches_the_normal():
    shape = fit_distribution(np.sort(np.random.default_rng(0).normal(size=4000)))
    both = Distributions([fit_distribution(np.arange(50.0)), shape])

    def read(values):
        return both.read(np.ones(len(values), int), values)

    grid = np.linspace(-12, 12, 48001)
    assert np.trapezoid(np.exp(read(grid)[0]), grid) == pytest.approx(1, abs=0.002)
    for chance in (0.5, 0.05, 0.001):
        reach = NormalDist().inv_cdf(1 - chance / 2)
        bounds = shape.bounds(-np.log(chance))
        assert bounds == pytest.approx([-reach, reach], rel=0.08)
        assert read(bounds)[1] == pytest.approx(-np.log(chance))


def test_fewer_values_give_a_longer_tail():
    def reach(count):
        ordered = np.array([NormalDist().inv_cdf((at + 0.5) / count) for at in range(count)])
        return fit_distribution(ordered).bounds(9.0)[1]

    assert reach(10) > reach(100) > reach(3000) > NormalDist().inv_cdf(1 - np.exp(-9) / 2) - 0.2


def test_the_last_digit_is_read_through_single_precision():
    values = np.array([3.18, 1200, 0.005, float(np.float32(22.69)), -7])
    assert last_place(values)[0].tolist() == [-2, 2, -3, -2, 0]


@pytest.mark.parametrize("decimals", [-2, 0, 1, 3])
def test_rounding_follows_the_column_despite_a_stray(decimals):
    values = np.random.default_rng(1).uniform(1000, 9000, 300).round(decimals)
    digits = fit_digits(np.append(values, 1234.56789))
    assert digits.rounded(np.array([3141.59265]))[0] == round(3141.59265, decimals)


def test_leaving_rows_out_equals_least_squares_on_the_rest():
    rng = np.random.default_rng(2)
    groups, terms = np.repeat(np.arange(5), 60), rng.normal(size=(6, 300))
    target = 2 * terms[1] - terms[4] + groups + rng.normal(0, 0.3, 300)
    kept = rng.random(300) < 0.8
    fit = Design(np.vstack([terms, target]), groups).fit(6, [np.arange(7) < 6], 0.0, kept)
    assert fit.chosen.tolist() == [1, 4]
    plain = np.column_stack([terms[1], terms[4], np.eye(5)[groups]])
    expected = np.linalg.lstsq(plain[kept], target[kept])[0]
    assert np.append(fit.weights, fit.intercepts) == pytest.approx(expected)

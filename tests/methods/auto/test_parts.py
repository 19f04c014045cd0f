"""The default method's numerical parts, against definitions and plain routines."""

from statistics import NormalDist

import numpy as np
import pytest

from farout.methods.auto.marginal.digits import fit_digits, last_place, rounded
from farout.methods.auto.marginal.distribution import Distributions, fit_distributions
from farout.methods.auto.marginal.gaps import bulk
from farout.methods.auto.marginal.levels import Levels
from farout.methods.auto.marginal.profile import fit_profiles
from farout.methods.auto.marginal.samples import Samples
from farout.methods.auto.marginal.scales import LOG, RAW, ROOT, Scale
from farout.methods.auto.relations.noise import TRIAL_CELLS, fit_noises
from farout.methods.auto.relations.trimming import Design, Fits


def fit_distribution(ordered):
    return fit_distributions(Samples.of([ordered]))[0]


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
    assert rounded(np.array([3141.59265]), digits.step)[0] == round(3141.59265, decimals)


def test_a_column_has_the_same_profile_alone_and_among_others():
    rng = np.random.default_rng(3)
    columns = [
        np.sort(each)
        for each in (
            rng.normal(size=4),
            np.append(rng.lognormal(size=3000), [1e6, 2e6]),
            rng.poisson(3, 70).astype(float),
            np.append(rng.normal(size=200), rng.normal(50, 1, 100)),
        )
    ]
    for column, together in zip(columns, fit_profiles(columns), strict=True):
        (alone,) = fit_profiles([column])
        for own, other in zip(alone.humps, together.humps, strict=True):
            assert own.scale == other.scale
            assert own.shape.knots.tolist() == other.shape.knots.tolist()
            assert own.shape.log_odds.tolist() == other.shape.log_odds.tolist()


def test_the_bulk_lacks_the_clumps_at_either_end():
    plain = np.array([NormalDist().inv_cdf((at + 0.5) / 100) for at in range(100)])
    found = bulk(Samples.of([plain, np.r_[-70, plain, 40, 41, 42], plain[::20]]))
    assert found.count.ravel().tolist() == [100, 100, 5]
    assert found.at(np.arange(100))[1].tolist() == plain.tolist()


def test_leaving_rows_out_equals_least_squares_on_the_rest():
    rng = np.random.default_rng(2)
    groups, terms = np.repeat(np.arange(5), 60), rng.normal(size=(6, 300))
    target = 2 * terms[1] - terms[4] + groups + rng.normal(0, 0.3, 300)
    kept = rng.random(300) < 0.8
    design = Design(terms, np.arange(6), target[None], np.ones(300, bool), groups)
    fits = Fits(terms, [design], groups, np.ones((1, 6), bool), np.zeros(1))
    fits.refit(np.arange(1), kept[None])
    assert fits.terms[0, : fits.size[0]].tolist() == [1, 4]
    plain = np.column_stack([terms[1], terms[4], np.eye(5)[groups]])
    expected = np.linalg.lstsq(plain[kept], target[kept])[0]
    assert np.append(fits.weights[0, :2], fits.intercepts[0]) == pytest.approx(expected)


@pytest.mark.parametrize("grouped", [False, True])
def test_targets_that_are_fitted_together_each_get_their_own_least_squares(grouped):
    rng = np.random.default_rng(2)
    groups, terms = rng.integers(0, 5, 300) * grouped, rng.normal(size=(8, 300))
    truths = [[1, 4], [0], [2, 5, 7]]
    targets = np.array([terms[own].sum(axis=0) + groups for own in truths])
    targets += rng.normal(0, 0.3, targets.shape)
    rows, codes = rng.random((2, 300)) < 0.9, groups if grouped else None
    designs = [
        Design(terms, np.arange(6), targets[:2], rows[0], codes),
        Design(terms, np.array([2, 3, 5, 7]), targets[2:], rows[1], codes),
    ]
    fits = Fits(terms, designs, codes, np.ones((3, 8), bool), np.zeros(3))
    kept = rows[[0, 0, 1]] & (rng.random(targets.shape) < 0.8)
    fits.refit(np.arange(3), kept)
    for at, truth in enumerate(truths):
        chosen = fits.terms[at, : fits.size[at]]
        assert {*truth} <= {*chosen} and len(chosen) <= len(truth) + 1  # One may come by chance.
        plain = np.column_stack([*terms[chosen], np.eye(groups.max() + 1)[groups]])
        expected = np.linalg.lstsq(plain[kept[at]], targets[at, kept[at]])[0]
        found = np.append(fits.weights[at, : len(chosen)], fits.intercepts[at])
        assert found == pytest.approx(expected)
        assert fits.residuals[at] == pytest.approx(targets[at] - plain @ expected)


def test_a_term_that_later_ones_make_needless_is_dropped():
    rng = np.random.default_rng(4)
    first, second, noise = rng.normal(size=(3, 500))
    terms = np.array([first + second + 0.5 * rng.normal(size=500), first, second])
    design = Design(
        terms, np.arange(3), (first + second + 0.1 * noise)[None], np.ones(500, bool), None
    )
    fits = Fits(terms, [design], None, np.ones((1, 3), bool), np.zeros(1))
    assert sorted(fits.terms[0, : fits.size[0]]) == [1, 2]


def test_the_category_that_tells_the_noise_is_chosen_on_rows_of_every_group():
    # So many cells are tried in every second row, and those rows hold only the quiet groups.
    rng, count = np.random.default_rng(5), TRIAL_CELLS // 4
    categories = {at: rng.integers(0, 2, count) for at in range(3)} | {3: np.arange(count) % 20}
    residuals = rng.normal(size=(1, count)) * np.where(categories[3] % 2, 4, 1)
    rows = np.ones(residuals.shape, bool)
    (noise,), _ = fit_noises(residuals, 0 * residuals, rows, Levels(categories), [3])
    assert noise.factors.column == 3
    assert noise.factors.values[1] / noise.factors.values[0] == pytest.approx(4, rel=0.25)

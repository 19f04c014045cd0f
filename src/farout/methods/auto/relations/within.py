"""Relations within groups: how one measure's departure from its group follows the others'."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from farout.methods.auto.baseline import BaselineFit
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.profile import fit_profiles
from farout.methods.auto.marginal.scales import RAW, Scale
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relating import relations
from farout.methods.auto.relations.relation import Relation
from farout.methods.auto.relations.terms import Term, Terms
from farout.methods.auto.survey import present

# A departure of more widths than this is kept out of the fit.
GROSS_WIDTHS = 6.0


def relations_within(
    names: Sequence[str], grid: Grid, contexts: Mapping[int, BaselineFit], first_term: int
) -> tuple[list[Term], dict[int, list[Relation]]]:
    """The terms, numbered from `first_term`, and the relations of the measures that have groups."""
    terms = [Term(at, each.scale, on_baseline=True) for at, each in contexts.items()]
    values = Terms(terms).evaluate(grid)
    values[np.abs(values) > GROSS_WIDTHS] = np.nan
    departures = np.full(grid.values.shape, np.nan)
    departures[[*contexts]] = values
    varied = {at: own for at in contexts if len(np.unique(own := present(departures[at]))) > 8}
    profiles = {
        at: replace(each, scales=(Scale(RAW, 1.0),), mass_share=0.0)
        for at, each in zip(varied, fit_profiles([*varied.values()]), strict=True)
    }
    sample = Predictors(names, departures, profiles, terms, np.nan_to_num(values), {})
    return terms, {
        at: [
            replace(
                each,
                scale=contexts[at].scale,
                terms=first_term + each.terms,
                gain=each.gain + max(contexts[at].gain, 0),
                formula="",
                exact=False,
                is_result=False,
                on_baseline=True,
            )
            for each in own
        ]
        for at, own in relations(sample).items()
    }

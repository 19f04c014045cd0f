"""All that the fit knows of one measure."""

from collections.abc import Mapping
from dataclasses import dataclass

from farout.arrays import Bools
from farout.methods.auto.baseline import BaselineFit
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.relations.relation import GLARING, Relation
from farout.methods.auto.relations.rows import Rows

# However common spikes are, a departure from the baseline with less surprise is none.
LEAST_SPIKE = 5.0


@dataclass(frozen=True, eq=False)
class Measure:
    column: int
    profile: Profile
    relations: tuple[Relation, ...]
    priors: Mapping[str, float]
    """The log prior of each slip that can befall it, by name."""
    matches_next: float
    """The share of rows in which it equals the next measure."""
    never_zero: bool = False
    """Whether its name and its values both say that it cannot be zero or less."""
    is_entry: bool = False
    """Whether its name is that of an entry in an account, which may be waived or refunded."""
    context: BaselineFit | None = None
    lowest: float = 0.0
    """Its lowest ordinary value, if that is below 0."""

    def suspects(self, rows: Rows, surprise: float) -> Bools:
        """The rows in which the cell may have more than this surprise: a quick screen."""
        profile, values = self.profile, rows.column(self.column)
        suspect = profile.outside(values, surprise) | profile.digits.too_fine(values)
        for relation in self.relations:
            prediction, width, gain = relation.predict(rows)
            standard = (relation.scale.forward(values) - prediction) / width
            low, high = relation.residuals.bounds(surprise).tolist()
            reach = GLARING * relation.residuals.spread
            low, high = max(low, -reach), min(high, reach)
            off = ((standard < low) | (standard > high)) & (gain > 0)
            suspect |= off & (values != profile.mass) if relation.skips_mass else off
        if context := self.context:
            centre, width, _ = rows.baseline(self.column)
            least = max(surprise - context.leniency, LEAST_SPIKE)
            suspect |= context.outside(values, centre, width, least)
        return suspect

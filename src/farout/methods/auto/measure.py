"""All that the fit knows of one measure."""

from collections.abc import Mapping
from dataclasses import dataclass

from farout.methods.auto.baseline import BaselineFit
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.relations.relation import Relation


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

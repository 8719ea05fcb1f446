"""What a surrogate forest says about each cluster, as plain data that can be saved."""

from typing import TYPE_CHECKING, Self

from msgspec import Struct

from ..models.wording import percent, plural

if TYPE_CHECKING:
    from .surrogate import Surrogate


class Driver(Struct, frozen=True):
    """A column's mean absolute SHAP value for one cluster, and which of its values push rows in, in words."""

    name: str
    strength: float
    direction: str


class Drivers(Struct, frozen=True):
    """For each cluster, the columns that the forest uses, strongest first, and how the forest was made."""

    by_cluster: tuple[tuple[Driver, ...], ...]
    fidelity: float
    n_fitted: int
    n_explained: int

    @classmethod
    def of(cls, surrogate: "Surrogate") -> Self:
        by_cluster = tuple(
            tuple(Driver(name, value, surrogate.directions[label][name]) for name, value in strengths.items() if value)
            for label, strengths in surrogate.drivers.items()
        )
        return cls(by_cluster, surrogate.fidelity, surrogate.n_fitted, surrogate.n_explained)

    def provenance(self, n_rows: int) -> str:
        """A sentence on the forest, which says so if it saw only a sample of the table's rows."""
        fitted, explained = (
            f"all {plural(count, 'row')}" if count >= n_rows else f"a sample of {plural(count, 'row')}"
            for count in (self.n_fitted, self.n_explained)
        )
        return (
            f"A random forest, fitted on {fitted}, gives the right cluster for {percent(self.fidelity)} of held-out "
            f"rows. Its exact SHAP values are averaged over {explained}."
        )

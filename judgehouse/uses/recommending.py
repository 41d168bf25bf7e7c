"""Which judge or jury to use."""

from typing import TYPE_CHECKING

from judgehouse.uses.base import Rows
from judgehouse.uses.reading import Reading

if TYPE_CHECKING:
    from judgehouse.flows.recommendation import Recommendation


class Recommending(Reading[Rows]):
    def recommend(self, *, benchmark: str | None = None, criterion: str | None = None) -> Rows:
        """Give a row for each judge, and each jury and cascade worth having. The last note is the settings to adopt."""
        from judgehouse.flows.query.report import Report

        recommendation = self.recommendation(benchmark=benchmark, criterion=criterion)
        return self._rows(
            Report(
                recommendation.table, notes={(): [*recommendation.sentences, *filter(None, [recommendation.settings])]}
            )
        )

    def recommendation(self, *, benchmark: str | None = None, criterion: str | None = None) -> "Recommendation":
        """Give what `recommend` finds as an object: its `answer`, the `advice` on each criterion, and `settings`."""
        from judgehouse.flows.query.recommend import recommend

        with self._project() as project, self._warehouse() as db:
            return recommend(db, project, benchmark, criterion)

"""The scorecard as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import ClassifierMixin

from ...analysis.scorecard import fit_scorecard
from ...data.sampling import as_generator
from ...models.estimator import TableEstimator
from ...support.arrays import Floats, Values
from ...support.progress import stage


@dataclass(repr=False, eq=False)
class Scorecard(ClassifierMixin, TableEstimator):
    """Points for a few columns, of which the highest sum gives the label.

    Categories, dates and missing values are used as they come. Identifiers, free text and constants are left out.

    Parameters
    ----------
    max_columns : int or None, default=None
        The most columns that give points, up to 30. None keeps adding columns while each puts about one more row in a
        hundred right, or clearly improves the probabilities.
    random_state : int or None, default=0
        Seeds the samples and the held-out rows. The result does not depend on the number of threads.

    Attributes
    ----------
    scores_ : ScoreTable
        Its ``curve`` has the held-out fidelity for each number of columns.
    classes_ : ndarray of shape (n_classes,)
    left_out_ : dict of str to str
        Each column that could not be used, with the reason.

    Examples
    --------
    >>> import clusterwhy as cw, numpy as np
    >>> X = np.random.default_rng(0).integers(1, 11, (400, 4))
    >>> scores = cw.Scorecard().fit(X, np.where(X[:, 0] + X[:, 2] > 11, "keen", "cool")).scores_
    >>> scores.columns, scores.predict([[9, 1, 8, 1]]).tolist()
    (('x0', 'x2'), ['keen'])
    """

    max_columns: int | None = None
    random_state: int | None = 0

    @stage("Fitting the scorecard")
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns, and fit their points.

        Parameters
        ----------
        X : table
            A pandas, polars or pyarrow table, or a NumPy array.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), default=None
            How many rows each one stands for: zero or more.

        Returns
        -------
        self
        """
        data = self._read_labelled(X, y, sample_weight).as_plain_rows()
        self.scores_ = fit_scorecard(data, self.max_columns, as_generator(self.random_state))
        return self

    def predict(self, X: Any) -> Values:
        """Answer each row by its highest score.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray
            Each row's label.
        """
        rows = self._rows_for(X, "scores_")
        return self.scores_.predict(rows)

    def predict_proba(self, X: Any) -> Floats:
        """Give each label's probability, as calibrated on held-out rows.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of ``classes_``.
        """
        rows = self._rows_for(X, "scores_")
        return self.scores_.predict_proba(rows)

"""A fitted classifier that was given in place of labels."""

from typing import Any

import narwhals as nw
import numpy as np

from ...data.labels import Label, read_labels
from ...support.errors import InputError

# Characters of a classifier's own error that are quoted.
_LONGEST_CAUSE = 200


class Classifier:
    """Asks a model about one row at a time, in the kind of table that it was asked about in fitting."""

    def __init__(self, model: Any, X: Any) -> None:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        self._model = model
        self._like = (frame.columns, frame.implementation) if isinstance(frame, nw.DataFrame) else None

    def label_of(self, row: Any) -> Label:
        try:
            answer = self._model.predict(self._as_table(row))
        except Exception as error:
            cause = " ".join(str(error).split())[:_LONGEST_CAUSE]
            raise InputError(
                f"The classifier could not predict this row ({type(error).__name__}: {cause}). Pass its label too."
            ) from error
        return read_labels(answer, 1).classes[0]

    def _as_table(self, row: Any) -> Any:
        if len(getattr(row, "shape", ())) == 2:
            return row
        if self._like is None:
            return np.asarray(row)[None]
        names, library = self._like
        row = row._asdict() if hasattr(row, "_asdict") else row
        cells = [row[name] for name in names] if hasattr(row, "keys") else row
        columns = {name: [cell] for name, cell in zip(names, cells, strict=True)}
        return nw.from_dict(columns, backend=library).to_native()

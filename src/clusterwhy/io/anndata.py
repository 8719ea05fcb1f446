"""AnnData's ``.h5ad`` files."""

import warnings
from pathlib import Path

from ..data.source import Source, as_source
from ..support.errors import InputError, first_line
from ..support.writing import PathLike


def is_h5ad(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".h5ad"


def read_h5ad(path: PathLike) -> Source:
    try:
        import anndata
    except ImportError:
        raise InputError(
            "AnnData files need the anndata extra. Install it with: pip install 'clusterwhy[anndata]'"
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # Its advice on old formats and repeated names is for writers.
            cells = anndata.read_h5ad(path)
    except Exception as error:  # h5py and anndata raise many kinds, with no common base.
        raise InputError(f"It is damaged, or is no AnnData file ({first_line(error)})") from error
    return as_source(cells)

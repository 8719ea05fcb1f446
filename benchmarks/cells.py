"""``explain`` on a sparse matrix of cells by genes: its extra memory, and its time beside scanpy's Wilcoxon ranking.

It needs the ``scanpy`` dependency group and 4 GB. scanpy ranks each gene on its own, so it is timed on a slice of the
genes and that time is scaled up. Times are CPU seconds of all threads. An argument sets another number of cells.
"""

import sys
import time

import anndata
import numpy as np
import pandas as pd
import scanpy
from scipy import sparse
from timing import peak_megabytes

import clusterwhy as cw

CELLS, GENES, FILLED, TYPES = 100_000, 30_000, 0.05, 20
MARKERS = 15  # Of each type, on in 30 to 80% of its cells.
PEER_GENES = 1500
BLOCK = 1000


def make_cells(n_cells):
    """Logged counts. Genes differ widely in how often they are on, and the largest type is 20 times the smallest."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.5, 2 * FILLED, GENES).clip(max=0.95).astype(np.float32)
    rates = np.tile(rates, (TYPES, 1))
    markers = rng.choice(GENES, (TYPES, MARKERS), replace=False)
    np.put_along_axis(rates, markers, rng.uniform(0.3, 0.8, markers.shape), axis=1)
    sizes = 1 / np.arange(1, TYPES + 1)
    types = rng.choice(TYPES, n_cells, p=sizes / sizes.sum())
    blocks = np.array_split(types, -(-n_cells // BLOCK))
    on = sparse.vstack([sparse.csr_matrix(rng.random((len(own), GENES), np.float32) < rates[own]) for own in blocks])
    values = np.log1p(rng.integers(1, 6, on.nnz, np.uint8), dtype=np.float32)
    obs = pd.DataFrame({"type": pd.Categorical(types.astype(str))}, index=np.arange(n_cells).astype(str))
    return anndata.AnnData(sparse.csr_matrix((values, on.indices, on.indptr), on.shape), obs), markers


def cpu_seconds(work):
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def rank(cells):
    scanpy.tl.rank_genes_groups(cells, "type", method="wilcoxon")


def main(n_cells=CELLS):
    cells, markers = make_cells(n_cells)
    size = sum(part.nbytes for part in (cells.X.data, cells.X.indices, cells.X.indptr)) / 1e6
    print(f"{n_cells:,} x {GENES:,}, {cells.X.nnz / n_cells / GENES:.1%} filled, {size:,.0f} MB", flush=True)
    small = cells[:2000, :300].copy()  # Both compile on first use.
    cw.explain(small, "type")
    rank(small)

    found, ours = cpu_seconds(lambda: cw.explain(cells, "type"))
    planted = [int(name) in markers[int(c.label)] for c in found.clusters for name in c.description.columns]
    print(f"explain: {ours:.1f} s. {sum(planted)} of the {len(planted)} genes in descriptions are planted markers")
    some = cells[:, :PEER_GENES].copy()
    theirs = cpu_seconds(lambda: rank(some))[1] * GENES / PEER_GENES
    print(f"scanpy, scaled from {PEER_GENES:,} genes: {theirs:.0f} s, {theirs / ours:.1f} times as long (target: 5)")
    extra = peak_megabytes(lambda: cw.explain(cells, "type"))
    print(f"extra memory: {extra:,.0f} MB, {extra / size:.2f} times the matrix's (target: under 1.5)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import clusterwhy as cw
from clusterwhy.support.errors import InputError

TYPES = np.array(["B", "T", "NK"])[np.arange(150) % 3]


@pytest.fixture
def cells():
    import anndata

    rng = np.random.default_rng(0)
    counts = rng.poisson(0.3, (150, 200)).astype(np.float32)
    counts[:, :3] = (TYPES[:, None] == ["B", "T", "NK"]) * rng.integers(1, 9, (150, 3))
    obs = pd.DataFrame({"type": pd.Categorical(TYPES), "leak": TYPES == "T", "depth": counts.sum(axis=1)})
    obs.index = [f"cell{at}" for at in range(150)]
    var = pd.DataFrame(index=["CD79A", "CD3D", "GNLY", *(f"G{at}" for at in range(197))])
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield anndata.AnnData(sparse.csr_matrix(counts), obs, var)


def names(explanation):
    return {cluster.label: cluster.name for cluster in explanation.clusters}


@pytest.mark.anndata
def test_obs_gives_labels_and_profiles_and_no_rules(cells):
    found = cw.explain(cells, "type", profile="depth")
    assert names(found) == {"B": "CD79A", "NK": "GNLY", "T": "CD3D"}
    assert found.summary.left_out == {"leak": "an annotation", "depth": "profiled"}
    assert found.clusters[0].figures
    for rows in (cells, cells.X, cells[:, ::-1]):
        assert np.array_equal(found.predict(rows), TYPES)
    assert found.why(cells[1]).outcome == "T"


@pytest.mark.anndata
def test_labels_are_paired_by_the_cells_names(cells):
    shuffled = cells.obs["type"].sample(frac=1, random_state=0)
    assert str(cw.describe(cells, shuffled)["T"]) == "if CD3D > 0 then T"
    assert cw.RuleList().fit(cells, shuffled).score(cells, TYPES) == 1


@pytest.mark.anndata
def test_raw_comes_before_a_scaled_x(cells):
    cells.raw = cells.copy()
    cells.X = cells.X.toarray() - 0.5
    found = cw.explain(cells[:, 100:], "type")
    assert names(found)["T"] == "CD3D"
    assert "raw values" in str(found)


@pytest.mark.anndata
def test_a_dense_or_backed_x_reads_the_same(cells, tmp_path):
    import anndata

    expected = str(cw.describe(cells, TYPES))
    for name, values in {"sparse": cells.X, "dense": cells.X.toarray()}.items():
        cells.X = values
        cells.write_h5ad(tmp_path / f"{name}.h5ad")
        assert str(cw.describe(cells, TYPES)) == expected
        assert str(cw.describe(anndata.read_h5ad(tmp_path / f"{name}.h5ad", backed="r"), TYPES)) == expected


@pytest.mark.anndata
def test_the_command_explains_and_applies(cells, tmp_path, capsys):
    from clusterwhy.cli import main

    file, rules, answers = (str(tmp_path / name) for name in ("cells.h5ad", "rules.json", "answers.csv"))
    cells.write_h5ad(file)
    main(["explain", file, "--labels", "type", "--save", rules])
    assert "CD3D > 0" in capsys.readouterr().out
    main(["apply", rules, file, "-o", answers])
    written = pd.read_csv(answers, index_col=0)
    assert written.index.tolist() == cells.obs_names.tolist()
    assert written.iloc[:, -1].tolist() == TYPES.tolist()


@pytest.mark.anndata
def test_a_damaged_file_gets_one_line(tmp_path):
    (tmp_path / "cut.h5ad").write_bytes(b"\x89HDF\r\n\x1a\n")
    with pytest.raises(InputError, match=r"cut\.h5ad.*damaged"):
        cw.explain(tmp_path / "cut.h5ad")


def test_the_extra_is_named_where_it_is_lacking(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    (tmp_path / "cells.h5ad").touch()
    with pytest.raises(InputError, match=r"clusterwhy\[anndata\]"):
        cw.explain(tmp_path / "cells.h5ad")

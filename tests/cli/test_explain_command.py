"""``clusterwhy explain`` and ``clusterwhy why``, and what all commands share."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import clusterwhy as cw

RNG = np.random.default_rng(0)
Y = np.arange(150) % 3
TABLE = pl.DataFrame(
    {
        "id": [f"C{at}" for at in range(150)],
        "income": RNG.normal(np.array([20, 50, 50])[Y], 3).round(1),
        "visits": np.where(np.arange(150) % 10, RNG.normal(np.array([5, 5, 25])[Y], 2).round(), -200).astype(int),
        "churn": RNG.choice(["Yes", "No"], 150),
        "segment": np.array([1, 2, 10])[Y],
    }
)


@pytest.fixture
def path(tmp_path):
    TABLE.write_csv(tmp_path / "table.csv", separator=";", decimal_comma=True)
    return tmp_path / "table.csv"


def test_it_prints_what_the_library_prints(command, path):
    result = command("explain", path, "--labels", "segment", "--profile", "churn", "--missing", "-200")
    assert (result.status, result.out) == (0, f"{cw.explain(TABLE, 'segment', profile='churn', missing=-200)}\n")
    assert result.out.splitlines()[0].startswith(
        "150 rows, 5 columns, 3 clusters from 'segment'. Left out: id (an identifier)"
    )


def test_json_is_one_object(command, path):
    facts = json.loads(command("explain", path, "--labels", "Segment", "--kind", "visits=category", "--json").out)
    assert (facts["rows"], facts["left_out"]) == (150, {"id": "an identifier"})
    assert facts["columns"] == {"income": "number", "visits": "category", "churn": "category"}
    assert [(cluster["label"], cluster["size"]) for cluster in facts["clusters"]] == [(1, 50), (2, 50), (10, 50)]
    assert facts["clusters"][0]["description"].startswith("income <= ")
    assert facts["fidelity_interval"][0] < facts["fidelity"] <= facts["fidelity_interval"][1]
    assert sum(rule["rows"] for rule in facts["rules"]) == 150


def test_clusters_are_found_named_saved_and_applied(command, path):
    saved, report, output = (path.with_name(name) for name in ("rules.json", "report.html", "out.csv"))
    options = ("--clusters", 2, "--exclude", "segment", "--missing", "visits=-200", "--rename", "0=Many")
    assert command("explain", path, *options, "--save", saved, "-o", report).status == 0
    assert command("apply", saved, path, "-o", output).status == 0
    assert set(cw.read_table(output)["cluster"]) == {"Many", "1"}
    assert "Many" in report.read_text()


def test_labels_typed_in_several_ways_are_one_cluster(command, tmp_path):
    words = [
        [["Gold", "Silver", "NA"][label], ["gold ", "SILVER", "NA"][label]][at % 7 == 0] for at, label in enumerate(Y)
    ]
    TABLE.with_columns(segment=pl.Series(words)).write_csv(tmp_path / "typed.csv")
    facts = json.loads(command("explain", tmp_path / "typed.csv", "--labels", "segment", "--json").out)
    assert {cluster["label"]: cluster["size"] for cluster in facts["clusters"]} == {"Gold": 50, "NA": 50, "Silver": 50}


def test_why_finds_a_row_by_number_or_identifier(command, path):
    by_number = command("why", path, "--labels", "segment", "--row", 3, "--why-not", 1)
    assert by_number.out == command("why", path, "--labels", "segment", "--where", "id=C2", "--why-not", 1).out
    assert by_number.out.startswith("The row is in cluster 10.")
    assert "would get cluster 1" in by_number.out and "points)" in by_number.out


def test_why_shows_the_points_of_the_scorecard(command, path):
    explanation, saved = cw.explain(path, "segment"), path.with_name("rules.json")
    explanation.save(saved)
    points = f"{explanation.scorecard().why(TABLE.row(1, named=True))}\n"
    assert command("why", saved, path, "--row", 2, "--scorecard").out == points
    assert command("why", path, "--labels", "segment", "--row", 2, "--scorecard").out == points


@pytest.mark.parametrize("whole", [True, False], ids=["explanation", "rules"])
def test_why_works_from_a_saved_file(command, path, whole):
    explanation, saved = cw.explain(path, "segment"), path.with_name("rules.json")
    (explanation if whole else explanation.rules).save(saved)

    def outcome(*arguments):
        return json.loads(command("why", saved, *arguments, "--json").out)["outcome"]

    assert outcome(path, "--row", 2) == 2
    assert outcome(path, "--row", 2, "--value", "visits=30") == 10
    assert outcome("--value", "income=19.5", "--value", "visits=4") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["explain", "absent.csv"], "no file"),
        (["explain", "empty.csv"], "it is empty"),
        (["explain", "table.csv", "--labels", "segmnt"], "Did you mean 'segment'"),
        (["explain", "table.csv", "--clusters", "three"], "--clusters"),
        (["explain", "table.csv", "--lables", "segment"], "--labels"),
        (["explain", "table.csv", "--kind", "income"], "joined by '='"),
        (["explain", "table.csv", "-o", "table.csv"], "would change the input"),
        (["explain", "table.csv", "--save", "link.csv"], "would change the input"),
        (["explain", "table.csv", "-o", "same", "--save", "same"], "same name"),
        (["explain", "table.csv", "-o", "absent/report.html"], "no folder"),
        (["explain", "table.csv", "--rename", "77=Seven"], "no cluster '77'"),
        (["why", "table.csv"], "Say which row"),
        (["why", "table.csv", "--row", "0"], "the first is 1"),
        (["why", "table.csv", "--where", "churn=Yes"], "More than one row"),
        (["why", "empty.csv", "table.csv", "--row", "1"], "damaged"),
        (["explian"], "explain"),
    ],
)
def test_a_mistake_exits_2_with_one_line_and_changes_nothing(command, path, monkeypatch, arguments, cause):
    monkeypatch.chdir(path.parent)
    path.with_name("empty.csv").touch()
    path.with_name("link.csv").symlink_to(path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    status, out, err = command(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_the_library_will_not_write_over_its_input_either(path):
    with pytest.raises(cw.InputError, match="would change the input"):
        cw.explain(path, "segment").report(path)


def imported_by(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clusterwhy", *arguments], capture_output=True, text=True
    )
    assert run.returncode == 0
    return run.stdout, {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


def test_help_and_version_load_no_heavy_library():
    text, modules = imported_by("--help")
    assert all(name in text for name in ("explain", "why", "apply", "check", "export", "extract"))
    assert not modules & {"numpy", "polars", "numba", "sklearn"}
    assert imported_by("--version")[0].strip() == cw.__version__


def test_explaining_given_labels_loads_no_more_than_it_needs(path):
    assert not imported_by("explain", path, "--labels", "segment")[1] & {"sklearn", "pandas", "matplotlib", "sqlglot"}


@pytest.mark.data
def test_every_real_file_is_explained_without_its_identifiers(command, shared):
    facts = {path.name: json.loads(command("explain", path, "--json").out) for path in (shared / "files").iterdir()}
    assert {name: list(found["left_out"]) for name, found in facts.items() if found["left_out"]} == {
        "Country-data.csv": ["country"],
        "Mall_Customers.csv": ["CustomerID"],
        "Telco-Customer-Churn.csv": ["customerID"],
        "cc_general.csv": ["CUST_ID"],
        "penguins_raw.csv": ["Sample Number", "Region", "Stage", "Individual ID", "Comments"],
        **{
            f"marketing_campaign{copy}.csv": ["ID", "Z_CostContact", "Z_Revenue"]
            for copy in ("", "_semicolon", "_titled")
        },
    }
    assert len(facts["wine-clustering.csv"]["clusters"]) == 3
    assert facts["marketing_campaign.csv"]["rules"] == facts["marketing_campaign_semicolon.csv"]["rules"]
    assert "--missing=-200" in str(facts["AirQualityUCI.csv"]["notes"])
    assert "--missing 999" in str(facts["bank-additional.csv"]["notes"])


def test_a_second_value_after_an_option_is_told_to_repeat_it(command, path):
    status, _, error = command("explain", path, "--cluster-on", "income", "visits")
    assert status == 2
    assert "'visits' belongs to no option. Repeat an option" in error


@pytest.mark.parametrize(
    ("merged", "sizes"),
    [("North, rural,South", [20, 30, 50]), ("North,South", [10, 30, 60]), ('"North, rural", "North"', [30, 30, 40])],
)
def test_merge_takes_labels_that_hold_commas(command, tmp_path, merged, sizes):
    regions = ["North, rural"] * 10 + ["North"] * 20 + ["West"] * 30 + ["South"] * 40
    lines = (f'{row % 7 + 10 * len(region)},"{region}"' for row, region in enumerate(regions))
    (tmp_path / "regions.csv").write_text("\n".join(["spend,region", *lines]))
    result = command("explain", tmp_path / "regions.csv", "--labels", "region", "--merge", merged, "--json")
    assert sorted(cluster["size"] for cluster in json.loads(result.out)["clusters"]) == sizes


def test_one_run_writes_several_reports(command, path, tmp_path):
    page, book = tmp_path / "report.html", tmp_path / "report.xlsx"
    assert command("explain", path, "-o", page, "-o", book).status == 0
    assert page.read_bytes().startswith(b"<!") and book.read_bytes().startswith(b"PK")
    assert "same name" in command("explain", path, "-o", page, "-o", page).err

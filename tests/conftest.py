"""Fixtures that tests of several folders use."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _reseed(request):
    """A test that draws from its module's ``RNG`` gets the same numbers, whichever tests ran before it."""
    if hasattr(request.module, "RNG"):
        request.module.RNG.bit_generator.state = np.random.default_rng(1).bit_generator.state


@pytest.fixture(autouse=True)
def _unwrapped(monkeypatch):
    """Summaries are not wrapped, whatever terminal the tests run in."""
    monkeypatch.setenv("COLUMNS", "100000")


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables, for tests marked ``data``."""
    return Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "pyarrow"])
def frame(request):
    """Builds a table of each library from a dict of columns."""
    return request.param


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs ``clusterwhy`` in this process, with these arguments. It says the same whether or not it has to compile."""
    from clusterwhy.cli import main

    monkeypatch.setattr("clusterwhy.support.compiled._CompileNotice.is_settled", True)

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        return Result(status, *capsys.readouterr())

    return run


def pytest_sessionfinish(session):
    """A skipped test fails the run: what cannot run everywhere carries a marker instead."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and (reporter.stats.get("skipped") or reporter.stats.get("xfailed")):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

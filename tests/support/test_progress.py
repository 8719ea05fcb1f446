import io
import logging
import queue
import sys
import threading

import pytest

from clusterwhy.support import progress
from clusterwhy.support.progress import one_wait, stage


class Terminal(io.StringIO):
    """Keeps what a screen would show: a carriage return goes back, and later text covers earlier."""

    def __init__(self):
        super().__init__()
        self.writes = queue.Queue()

    def isatty(self):
        return True

    def write(self, text):
        super().write(text)
        self.writes.put(text)

    def wait_for(self, words):
        while words not in self.writes.get(timeout=60):
            pass

    def screen(self):
        lines = []
        for line in self.getvalue().split("\n"):
            shown = ""
            for part in line.split("\r"):
                shown = part + shown[len(part) :]
            lines.append(shown.rstrip())
        return lines


@pytest.fixture
def terminal(monkeypatch):
    """A function, since pytest puts its own standard error back between a fixture and its test."""

    def attach(quiet_seconds=0):
        monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet_seconds)
        monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0.001)
        monkeypatch.setattr(sys, "stderr", Terminal())
        return sys.stderr

    return attach


def test_the_latest_stage_is_shown_and_nothing_is_left(terminal):
    screen = terminal()
    with stage("Explaining"):
        with stage("Describing the clusters", 1200) as inner:
            inner.advance(1000)
            screen.wait_for("Describing the clusters: 1,000 of 1,200 (")
        screen.wait_for("Explaining (")
        assert "clusters" not in screen.screen()[0]
    assert screen.screen() == [""]


def test_short_work_shows_nothing(terminal):
    screen = terminal(quiet_seconds=3600)
    with stage("Reading"):
        pass
    assert screen.getvalue() == ""


def test_an_error_clears_the_line(terminal):
    screen = terminal()
    with pytest.raises(KeyboardInterrupt), stage("Reading"):
        screen.wait_for("Reading")
        raise KeyboardInterrupt
    assert screen.screen() == [""]


def test_the_line_is_blank_between_the_stages_of_one_wait(terminal):
    screen = terminal()
    with one_wait():
        with stage("Reading a long file"):
            screen.wait_for("Reading")
        print("Result", file=screen)
        with stage("Writing"):
            screen.wait_for("Writing")
    assert screen.screen() == ["Result", ""]


def test_a_logged_message_gets_a_clean_line(terminal, monkeypatch):
    screen = terminal()
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 3600)
    monkeypatch.setattr(progress.log, "handlers", [logging.StreamHandler(screen)])
    with progress._lock, stage("Reading a long file"):
        progress._line.draw("Reading a long file")
        progress.log.warning("Odd")
    assert screen.screen() == ["Odd", ""]


@pytest.mark.parametrize("stream", [io.StringIO(), None])
def test_a_pipe_gets_nothing(monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", stream)
    before = set(threading.enumerate())
    with stage("Reading"):
        assert set(threading.enumerate()) <= before


def test_the_loggers_level_silences_it(terminal, caplog):
    terminal()
    with caplog.at_level(logging.ERROR, "clusterwhy"), one_wait() as line:
        assert line is None

"""The command line. It parses arguments and calls the library, which it imports only when a command runs."""

from .app import main

__all__ = ["main"]

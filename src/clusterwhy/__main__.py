"""``python -m clusterwhy``."""

from .cli import main

main()

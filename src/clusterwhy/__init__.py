"""Explain clusters as short rules in your own units that run anywhere.

The public names are those of ``__init__.pyi``. Each loads on first use, so that ``clusterwhy --help`` stays quick.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

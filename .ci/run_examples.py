"""Run the Python examples of the README and the manual that need no optional library, in the current folder."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# An example that holds one of these is about an optional library.
OPTIONAL = re.compile(r"import duckdb|pyspark|\.to_pandas\(|\.to_owl\(")

for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M):
        if not OPTIONAL.search(code):
            exec(compile(code, page, "exec"), names)

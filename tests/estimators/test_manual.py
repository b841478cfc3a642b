"""The manual's examples run, and print what it says that they print."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["by-hand.md", "from-scikit-learn.md"])
def test_examples(page, capsys):
    text = (DOCS / page).read_text(encoding="utf-8")
    code, output = (re.findall(f"```{kind}\n(.*?)```", text, re.S) for kind in ("python", "text"))
    assert code
    exec("\n".join(code), {})
    assert capsys.readouterr().out == "".join(output)

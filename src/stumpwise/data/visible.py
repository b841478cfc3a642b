"""Users' text, made safe to show."""

import re

# Controls, line separators, overrides of the writing direction, and what XML cannot hold.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Control characters spelled out, so that a terminal, page or figure shows them."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)

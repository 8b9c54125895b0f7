"""Mathematics and code as HTML. What a library cannot read is shown as it was typed."""

import re
from functools import lru_cache
from html import escape

from latex2mathml.converter import convert
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

LONGEST_FORMULA, LONGEST_CODE = 5_000, 50_000
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="c-")


def math(source: str, *, is_block: bool) -> str:
    """Return MathML, which browsers typeset by themselves."""
    try:
        if len(source) <= LONGEST_FORMULA:
            # It knows the same layouts by other names, and copies the < of a text as it is.
            known = re.sub(r"\{(?:aligned|split)\}", "{align*}", source.strip())
            mathml = convert(known, display="block" if is_block else "inline")
            return re.sub(r"<(?!/?m[a-z]+[\s/>])", "&lt;", mathml)
    except Exception:  # Its errors share no narrower base.
        pass
    return f'<code class="math">{escape(source)}</code>'


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def code(source: str, language: str) -> str:
    lexer = _lexer(language.lower()) if language and len(source) <= LONGEST_CODE else None
    return highlight(source, lexer, _FORMATTER) if lexer else escape(source)

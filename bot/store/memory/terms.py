"""From text to the terms of the index, the same on every database.

A change here needs a migration that computes `memories.terms` anew.
"""

import re
import unicodedata
from collections.abc import Iterator
from hashlib import blake2b

_HAN = "\u3400-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Myanmar, Khmer, kana, and Hangul, whose particles join the word before them.
_UNSPACED = f"{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\uac00-\ud7a3"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are no letters to `\w`.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ings?|ed|es|(?<![su])s|e|(?<![aeo])y)$")
_ROOT = 6
_FILLER = """a about again all also am an and any are as at be been but by can could d did do does don for
from had has have he hello her here hi him his how i if in into is it its just ll m me my no not now of ok on
or our please re s she should so t than thanks that the their them then there these they this those to up us
ve was we were what when where which who why will with would yes you your"""
_IGNORED = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    """Each once, in order, whatever their case, accents or English endings."""
    folded = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))
    found: list[str] = []
    for run, word in _WORD.findall(folded):
        found += _pairs(run) if run else _forms(word)
    return list(dict.fromkeys(found))


def _pairs(run: str) -> list[str]:
    """Any two neighbours may be a word, and so may one ideograph."""
    return [run[at : at + 2] for at in range(max(1, len(run) - 1))] + _IDEOGRAPH.findall(run)


def _forms(word: str) -> Iterator[str]:
    if word in _IGNORED:
        return
    yield (stem := _ENDING.sub("", word) if word.isalpha() else word)
    if stem.isalpha():
        yield stem[:_ROOT]  # It stands in for the endings of other languages.


def term(scope: str, word: str) -> str:
    """A digest: the index then holds no text, and a look-up reads nothing of other scopes."""
    return blake2b(f"{scope}\n{word}".encode(), digest_size=6).hexdigest()


def of(scope: str, text: str) -> str:
    return " ".join(term(scope, word) for word in words(text))

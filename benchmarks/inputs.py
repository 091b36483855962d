"""Text and files that differ each time. The seed is fixed, so that runs compare."""

import itertools
import random
import re

chance = random.Random(10)
_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
_OTHERS = ["größe", "déjà", "niño", "задача", "λέξη", "発表", "배포", "2031", "v42", "Q3"]
_WORDS = ["".join(chance.choices(_SYLLABLES, k=chance.randint(1, 4))) for _ in range(5000)]
_WORDS[20:420:40] = _OTHERS
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(2, len(_WORDS) + 2)))
_SHAPES = ["{} {}. "] * 6 + ["**{}** {}. ", "`{}` & {}? ", "{}, {} 🙂 ", "{}.\n\n- {}\n\n"]


def phrase(count):
    return " ".join(chance.choices(_WORDS, cum_weights=_ZIPF, k=count))


def _filled(size, piece):
    text = ""
    while len(text) < size:
        text += piece()
    return text.strip()


def plain(size):
    """About that many characters, on one line."""
    return _filled(size, lambda: f"{phrase(chance.randint(3, 12))}. ")


def markdown(size):
    return _filled(size, lambda: chance.choice(_SHAPES).format(phrase(2), phrase(chance.randint(2, 10))))


def csv(rows):
    names = [f'"{phrase(1)}, {phrase(2)}"' if n % 4 == 0 else phrase(2) for n in range(500)]
    lines = (
        f"{chance.choice(names)},{chance.random() * 1e4:.2f},2031-{1 + n % 12:02}-{1 + n % 28:02}\n"
        for n in range(rows)
    )
    return ("customer,total,date\n" + "".join(lines)).encode()


def wording(text):
    """What is left of a text however it is formatted, wrapped and split."""
    return re.sub(r"[\W_]+", "", text)

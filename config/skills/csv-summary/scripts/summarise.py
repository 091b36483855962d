"""Prints exact figures for each column of a CSV or TSV file whose first row is its header."""

import csv
import re
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path
from statistics import median


def describe(cells: list[str]) -> str:
    filled = [cell for cell in cells if cell]
    empty = f"{len(cells) - len(filled)} empty"
    if filled and all(re.fullmatch(r"[-+]?\d*\.?\d+", cell) for cell in filled):
        numbers = [Decimal(cell) for cell in filled]
        spread = f"least {min(numbers)}, median {median(numbers)}, greatest {max(numbers)}"
        return f"{empty}, sum {sum(numbers)}, {spread}"
    counts = Counter(filled)
    commonest = ", ".join(f"{value[:40]!r} ({count})" for value, count in counts.most_common(5))
    return f"{empty}, {len(counts)} distinct: {commonest}"


def main(name: str) -> None:
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        delimiter = max(",;\t|", key=file.readline().count)
        file.seek(0)
        header, *rows = [row for row in csv.reader(file, delimiter=delimiter) if any(row)] or [[]]
    print(f"{len(rows)} rows")
    for n, column in enumerate(header):
        print(f"{column}: {describe([row[n].strip() if n < len(row) else '' for row in rows])}")


if __name__ == "__main__":
    main(sys.argv[1])

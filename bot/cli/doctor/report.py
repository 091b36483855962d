"""Runs checks and prints what they find, as they find it."""

import logging
from collections import Counter
from collections.abc import Callable

from bot.domain.channel import Refused, TryLater
from bot.domain.checkup import Check, Finding, Verdict, failure, warning
from bot.domain.errors import SetupError


class Report(logging.Handler):
    """Also a log handler: what the engine's own code would warn of at start-up is a finding too."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        super().__init__(logging.WARNING)
        self._mask = mask
        self.counts: Counter[Verdict] = Counter()
        self._logged = False

    def section(self, title: str) -> None:
        print(f"\n{title}" if self.counts else title, flush=True)

    def add(self, finding: Finding) -> None:
        self.counts[finding.verdict] += 1
        # Names and server output are other people's text, and must not drive the terminal.
        lines = ("".join(filter(str.isprintable, line)) for line in self._mask(finding.text).splitlines())
        print(f"  {finding.verdict.value:4}  " + "\n        ".join(lines), flush=True)

    def emit(self, record: logging.LogRecord) -> None:
        self._logged = True
        self.add(warning(record.getMessage()))

    async def run(self, check: Check) -> None:
        """Never raises, so that one fault hides no other."""
        self._logged = False
        try:
            async for finding in check:
                if not (self._logged and finding.verdict is Verdict.OK):  # The warning stands in its place.
                    self.add(finding)
        except SetupError as error:
            self.add(failure(str(error)))
        except TryLater as later:
            self.add(failure(f"A rate limit left something unchecked. Try again in {later.seconds:.0f} s."))
        except Refused as refused:
            self.add(failure(f"A look-up was refused ({refused}). Fix the failures above, then try again."))
        except Exception as error:  # noqa: BLE001 - a server at the wrong URL can answer anything
            self.add(
                failure(f"A check broke off ({type(error).__name__}: {error}). Check this section's URLs.")
            )

"""Breaks each guard once, in a copy of the source, and shows that the simulation then fails.

A seed counts only if it breaks one of the rules that the guard is there for, and passes on the whole source.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.simulation import judge
from tests.simulation.run import simulate

ROOT = Path(__file__).parents[2]
CONTROLS, WORK, TURN = "conversations/controls.py", "conversations/work.py", "conversations/turn.py"
ADMISSION, INTAKE, SENDER = "conversations/admission.py", "conversations/intake.py", "delivery/sender.py"

# The guard: (the rules that it keeps, then each edit as file, text, replacement).
GUARDS = {
    "dedupe key": (
        [judge.TWICE],
        (INTAKE, "key = _key(message.thread.platform, message.ref)", "key = f'{message.ref} {now}'"),
    ),
    "conditional settle of a card": (
        [judge.CARD, judge.REPEATED],
        ("store/actions.py", "c.id == action.id, c.state == State.PENDING", "c.id == action.id"),
        (CONTROLS, "if action.state is not State.PENDING:", "if False:"),
    ),
    "intent commit before a write": (
        [judge.REPEATED],
        ("tools/executor.py", "await scope.begin(digest(allowed.tool.name, allowed.arguments))", "pass"),
    ),
    "a card for a repeat of an unknown write": (
        [judge.REPEATED],
        ("policy/decide.py", "if repeats_unknown:", "if False:"),
    ),
    "holding a write": ([judge.UNAPPROVED], ("policy/decide.py", "if rule.hold:", "if False:")),
    "the speaker's tier": ([judge.BORROWED], ("policy/decide.py", " or speaker < rule.tier", "")),
    "approver check at the click": (
        [judge.CARD],
        (CONTROLS, "if not may_decide(action.call.approver, ", "if False and (action.call.approver, "),
    ),
    "approver check at the run": (
        [judge.UNAPPROVED],
        (WORK, "if may_decide(held.approver, approver, turn.speaker.person):", "if True:"),
    ),
    "a denial runs nothing": ([judge.UNAPPROVED], (WORK, "if action.state is State.DENIED:", "if False:")),
    "expiry of cards": (
        [judge.UNAPPROVED, judge.UNTIDY],
        ("conversations/cards.py", "in actions.overdue(conn, now):", "in actions.overdue(conn, now - 1e4):"),
        ("conversations/cards.py", "return actions.next_expiry(conn)", "return None"),
    ),
    "find before a resend": ([judge.TWICE], (SENDER, "if post and doubt:", "if False:")),
    "doubting posts after a crash": (
        [judge.TWICE],
        (SENDER, "self._doubts |= {key: _Doubt()", "_ = {key: _Doubt()"),
    ),
    "order of posts": ([judge.LOST], ("store/outbox.py", "(None), c.id)", "(None), -c.id)")),
    "result pairing": (
        [judge.INVALID],
        (
            "agent/prompt.py",
            "for call in reply.calls:",
            "for call in (c for c in reply.calls if c.id in results):",
        ),
    ),
    "unique call ids": ([judge.INVALID], (TURN, " and call.id not in taken", "")),
    "one speaker when messages merge": (
        [judge.SHARED],
        (ADMISSION, " and item.person == head.person", ""),
    ),
    "one speaker when steering": ([judge.SHARED], (ADMISSION, " and item.person == person and", " and")),
    "a steer is consumed": (
        [judge.TWICE],
        (TURN, "self.write(lambda conn: admission.consume(conn, id, readings, now))", "pass"),
    ),
    "stopped stays stopped": (
        [judge.STOPPED],
        (
            "store/turns.py",
            '_expecting(turn) | {"stopped_by": by}',
            '_expecting(turn) | {"stopped_by": None}',
        ),
    ),
    "resuming after a crash": (
        [judge.LOST],
        ("conversations/engine.py", "for part in (turns, inbox):", "for part in ():"),
    ),
    "catch-up": ([judge.LOST], ("conversations/catch_up.py", "await self._receive(message)", "pass")),
    "a notice for a full queue": (
        [judge.LOST],
        (INTAKE, "outbox.say_once(conn, conversation.id, voice.queue_full(own=own), now)", "pass"),
    ),
    "a notice for an unknown outcome": (
        [judge.UNKNOWN],
        (TURN, "self.write(lambda conn: outbox.say(conn, id, warning, now))", "pass"),
    ),
    "edits of queued messages": ([judge.UNASKED], (INTAKE, "    if not item:\n", "    if True:\n")),
    "the request survives compaction": (
        [judge.UNASKED, judge.LOST],
        ("agent/compaction.py", "if said not in entries[cut:]]", "if False]"),
    ),
    "tidying progress after a crash": (
        [judge.UNTIDY],
        ("conversations/progress.py", " or self._turn.resumed", ""),
    ),
}


def _copy_with(edits, folder):
    for part in ("bot", "migrations", "tests/simulation"):
        shutil.copytree(ROOT / part, folder / part)
    (folder / "tests/__init__.py").touch()
    for file, text, replacement in edits:
        source = (path := folder / "bot" / file).read_text()
        if source.count(text) != 1:
            return f"NOT APPLIED: bot/{file} must hold {text!r} exactly once"
        path.write_text(source.replace(text, replacement))
    return None


@cache
def _passes(seed):
    return not simulate(seed).violations


def _caught(rules, folder, seeds):
    command = [sys.executable, "-m", "tests.simulation", "--seeds", str(seeds)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as child:
        try:
            for line in (line for line in child.stdout if line.startswith("seed ")):
                seed, rule, _ = line.removeprefix("seed ").split(": ", 2)
                if rule in rules and _passes(int(seed)):
                    return f"caught by seed {seed}: {rule}"
        finally:
            child.kill()
    return f"SURVIVED {seeds} seeds"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation.mutate")
    parser.add_argument("words", nargs="?", default="", help="only guards whose name holds these")
    parser.add_argument("--seeds", type=int, default=300, help="the most seeds to try on each")
    options = parser.parse_args()
    missed = False
    for guard, (rules, *edits) in GUARDS.items():
        if options.words in guard:
            with tempfile.TemporaryDirectory() as folder:
                result = _copy_with(edits, Path(folder)) or _caught(rules, folder, options.seeds)
            print(f"{guard:42}{result}", flush=True)
            missed |= not result.startswith("caught")
    return missed


if __name__ == "__main__":
    sys.exit(main())

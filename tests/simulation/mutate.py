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

from tests.simulation import rules
from tests.simulation.run import simulate

ROOT = Path(__file__).parents[2]
DECIDING, WORK, TURN = (
    "conversations/holding/deciding.py",
    "conversations/running/work.py",
    "conversations/running/turn.py",
)
ADMISSION, INTAKE, SENDER = (
    "conversations/arriving/admission.py",
    "conversations/arriving/intake.py",
    "delivery/sender.py",
)
CALLS, GRANTING, DECIDE = (
    "conversations/running/calls.py",
    "conversations/holding/granting.py",
    "policy/decide.py",
)
EXECUTOR, PROGRESS = "tools/executor.py", "conversations/running/progress.py"

# The guard: (the rules that it keeps, then each edit as file, text, replacement).
GUARDS = {
    "dedupe key": (
        [rules.TWICE],
        (INTAKE, "key = message_key(message.thread.platform, message.ref)", "key = f'{message.ref} {now}'"),
    ),
    "conditional settle of a card": (
        [rules.CARD, rules.REPEATED],
        ("store/actions.py", 'bindparam("id_"), _PENDING', 'bindparam("id_")'),
        (DECIDING, "action if action.state is State.PENDING else", "action if True else"),
    ),
    "intent commit before a write": (
        [rules.REPEATED],
        (
            EXECUTOR,
            "await scope.begin(allowed.call, allowed.fingerprint,",
            "(None,",
        ),
    ),
    "a card for a repeat of an unknown write": (
        [rules.REPEATED],
        (DECIDE, "if asked.repeats_unknown:", "if False:"),
    ),
    "holding a write": (
        [rules.UNAPPROVED],
        (
            DECIDE,
            'if rule.effect is Effect.DESTRUCTIVE or (rule.hold == "always" and not allowing):',
            "if False:",
        ),
        (DECIDE, 'if rule.hold == "never":', 'if rule.hold != "if_untrusted":'),
    ),
    "holding egress after untrusted input": (
        [rules.UNAPPROVED],
        (DECIDE, "if asked.floor >= rule.tier:", "if True:"),
    ),
    "the speaker's tier": ([rules.BORROWED], (DECIDE, " or tier < rule.tier", "")),
    "approver check at the click": (
        [rules.CARD],
        (DECIDING, "if not policy.may_vote(open_to_them, voter, action.requester.person):", "if False:"),
    ),
    "approver check at a denial": (
        [rules.CARD],
        (DECIDING, "if not press.policy.may_deny(", "if False and ("),
    ),
    "only the requester withdraws": ([rules.CARD], (DECIDING, "return voice.NOT_YOUR_BUTTON", "pass")),
    "who may edit": (
        [rules.CARD, rules.UNAPPROVED],
        ("conversations/holding/editing.py", "editable and (own or ", "editable and (True or "),
    ),
    "an edit ends the old card": (
        [rules.CARD, rules.UNAPPROVED, rules.REPEATED],
        (
            "conversations/holding/editing.py",
            "cards.mark(conn, current, State.REPLACED, now, decision)",
            "pass",
        ),
    ),
    "the edited arguments run": (
        [rules.UNAPPROVED],
        (EXECUTOR, "tool, held.arguments, scope", "tool, __import__('json').loads(call.arguments), scope"),
        (EXECUTOR, "if judged.asked.arguments != held.arguments:", "if False:"),
    ),
    "quorum": ([rules.UNAPPROVED], ("policy/policy.py", "need.quorum - len(", "1 - len(")),
    "a grant is bound to its targets": (
        [rules.UNAPPROVED],
        (GRANTING, "for name in call.targets or ()", "for name in ()"),
    ),
    "a grant is bound to its holder": (
        [rules.UNAPPROVED],
        (GRANTING, "given = (grant.person,", "given = (person,"),
    ),
    "a grant needs its giver's tier": (
        [rules.UNAPPROVED],
        (GRANTING, "if await could_approve(services, by, place, call, person):", "if True:"),
    ),
    "the pause": (
        [rules.PAUSED],
        ("conversations/commanding/spending.py", "switches.put(conn, switches.PAUSED, on)", "pass"),
    ),
    "auditing a write": ([rules.AUDITED], (CALLS, "about)] if about else []", "about)] if False else []")),
    "the audit chain": ([rules.AUDITED], ("store/audit.py", "link(previous or GENESIS,", "link(GENESIS,")),
    "an update in flight bars the answer": (
        [rules.LOST, rules.UNTIDY],
        (PROGRESS, " and shown.certain and", " and"),
    ),
    "deleting a draft that was not replaced": (
        [rules.UNTIDY, rules.TWICE],
        ("store/outbox.py", '{"message": _REF.dump(message), "version": 1}', '{"version": 1}'),
    ),
    "approver check at the run": (
        [rules.UNAPPROVED],
        (WORK, "return not deciding.lacking(services.policy, action, needs, voters)", "return True"),
    ),
    "a denial runs nothing": (
        [rules.UNAPPROVED],
        (WORK, "if action.state is State.APPROVED:", "if action.decision:"),
        (WORK, "for vote in action.votes]", "for vote in (*action.votes, action.decision)]"),
    ),
    "expiry of cards": (
        [rules.UNAPPROVED, rules.UNTIDY],
        (
            "conversations/holding/cards.py",
            "in actions.overdue(conn, now):",
            "in actions.overdue(conn, now - 1e4):",
        ),
        ("conversations/holding/cards.py", "return actions.next_due(conn)", "return None"),
        (DECIDING, "and action.expires_at <= now:", "and False:"),
    ),
    "find before a resend": ([rules.TWICE], (SENDER, "if post and doubt:", "if False:")),
    "doubting posts after a crash": (
        [rules.TWICE],
        (SENDER, "self._doubts.setdefault(key, _Doubt())", "pass"),
    ),
    "order of posts": ([rules.LOST], ("store/outbox.py", "(_TIDYING, c.id)", "(_TIDYING, -c.id)")),
    "result pairing": (
        [rules.INVALID],
        (
            "agent/prompt.py",
            "NOT_RUN) for c in reply.calls]",
            "NOT_RUN) for c in reply.calls if c.id in results]",
        ),
    ),
    "unique call ids": ([rules.INVALID], (TURN, " and call.id not in taken", "")),
    "one speaker when messages merge": (
        [rules.SHARED],
        (ADMISSION, "_joins(item, head.person,", "_joins(item, item.person,"),
    ),
    "one speaker when steering": (
        [rules.SHARED],
        (ADMISSION, "if _joins(item, person,", "if _joins(item, item.person,"),
    ),
    "a steer is consumed": (
        [rules.TWICE],
        (TURN, "self.write(lambda conn: consume(conn, id, readings, now))", "pass"),
    ),
    "stopped stays stopped": (
        [rules.STOPPED],
        (
            "store/turns.py",
            '_expecting(turn) | {"stopped_by": by}',
            '_expecting(turn) | {"stopped_by": None}',
        ),
    ),
    "resuming after a crash": (
        [rules.LOST],
        ("conversations/engine.py", "for part in (outbox, turns, inbox):", "for part in (outbox,):"),
    ),
    "catch-up": (
        [rules.LOST],
        ("conversations/arriving/catch_up.py", "await self._receive(message)", "pass"),
    ),
    "a notice for a full queue": (
        [rules.LOST],
        (INTAKE, "outbox.say_once(conn, conversation.id, voice.queue_full(own=own), now)", "pass"),
    ),
    "a notice for an unknown outcome": (
        [rules.UNKNOWN],
        (CALLS, "self.say(Post(warning))", "pass"),
    ),
    "edits of queued messages": (
        [rules.UNASKED],
        (INTAKE, "_change(conn, item, change, services.commands)", "pass"),
    ),
    "the request survives compaction": (
        [rules.UNASKED, rules.LOST],
        ("agent/compaction.py", "if said not in entries[cut:]]", "if False]"),
    ),
    "tidying progress after a crash": (
        [rules.UNTIDY],
        (PROGRESS, " or self._turn.resumed", ""),
    ),
}


def _copy_with(edits, folder):
    for part in ("bot", "migrations", "tests/simulation"):
        shutil.copytree(ROOT / part, folder / part)
    for file in ("tests/__init__.py", "tests/postgres.py"):
        shutil.copy(ROOT / file, folder / file)
    for file, text, replacement in edits:
        source = (path := folder / "bot" / file).read_text()
        if source.count(text) != 1:
            return f"NOT APPLIED: bot/{file} must hold {text!r} exactly once"
        path.write_text(source.replace(text, replacement))
    return None


@cache
def _passes(seed):
    return not simulate(seed).violations


def _caught(kept, folder, seeds):
    command = [sys.executable, "-m", "tests.simulation", "--seeds", str(seeds)]
    line = ""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as child:
        try:
            for line in child.stdout:
                if not line.startswith("seed "):
                    continue
                seed, rule, _ = line.removeprefix("seed ").split(": ", 2)
                if rule in kept and _passes(int(seed)):
                    return f"caught by seed {seed}: {rule}"
        finally:
            child.kill()
    return f"SURVIVED {seeds} seeds" if line.endswith("s of CPU.\n") else "CRASHED"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation.mutate")
    parser.add_argument("words", nargs="?", default="", help="only guards whose name holds these")
    parser.add_argument("--seeds", type=int, default=300, help="the most seeds to try on each")
    options = parser.parse_args()
    missed = False
    for guard, (kept, *edits) in GUARDS.items():
        if options.words in guard:
            with tempfile.TemporaryDirectory() as folder:
                result = _copy_with(edits, Path(folder)) or _caught(kept, folder, options.seeds)
            print(f"{guard:42}{result}", flush=True)
            missed |= not result.startswith("caught")
    return missed


if __name__ == "__main__":
    sys.exit(main())

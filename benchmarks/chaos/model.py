"""What the model does, from nothing but the request that it is given.

Message N holds `ask-N-KIND`, its tool call `job-N`, and its answer `done-N`.
"""

import re
from collections import Counter

from tests.fakes.model import Call, Say

ASK = re.compile(r"ask-(\d+)-(\w+)")
DONE = re.compile(r"done-(\d+)")
JOB = re.compile(r"job-(\d+)")
OVERHEARD = re.compile(r"<overheard.*?(?=<speaker|\Z)", re.DOTALL)
ANSWER = re.compile(r"Answer \d+:")
END = "Finished."
"""The last word of every answer. A draft never shows the last word."""


def unanswered(seen):
    """(number, kind) pairs. A message that entered the transcript twice is answered twice.

    What is overheard is no request: a mention that catch-up has yet to bring can be a thread's background.
    """
    done = Counter(int(n) for m in seen.messages if m.role == "assistant" for n in DONE.findall(m.text))
    waiting = []
    spoken = (OVERHEARD.sub("", m.text) for m in seen.messages if m.role == "user")
    for number, kind in (ask for text in spoken for ask in ASK.findall(text)):
        done[int(number)] -= 1
        if done[int(number)] < 0:
            waiting.append((int(number), kind))
    return waiting


def next_step(seen, serial, gates):
    waiting = unanswered(seen)
    for number, kind in waiting:
        job = f"job-{number}"
        if kind != "plain" and _wants_call(_results(seen, job)):
            return {
                "read": Call("tracker__search", query=job),
                "write": Call("tracker__slow_write", gate=str(gates / job)),
                "held": Call("tracker__create", title=job),
            }[kind]
    done = " ".join(f"done-{number}" for number, _ in waiting) or "noted"
    return Say(f"Answer {serial}: {done} and that is all there is to say. {END}", chunks=6)


def _results(seen, job):
    calls = (call for m in seen.messages for call in m.calls)
    ids = {call.id for call in calls if any(value.endswith(job) for value in call.arguments.values())}
    return [m.text.lower() for m in seen.messages if m.role == "tool" and m.call_id in ids]


def _wants_call(results):
    """Like a careless model, it tries once more after an unknown outcome. The engine must hold that call."""
    tried = [text for text in results if "skipped" not in text]
    return not tried or (len(tried) == 1 and "unknown" in tried[0])

"""The promises, judged only from what the platform, the model and the tools saw."""

import re
from collections import Counter

from bot.domain import voice
from bot.domain.messages import Reply, ToolResult, UserText
from bot.domain.people import Tier
from tests.simulation import judge_writes
from tests.simulation.rules import FORGETFUL, INVALID, LOST, PAUSED, SHARED, STOPPED, TWICE, UNASKED, UNTIDY
from tests.simulation.world import names

_ENDINGS = re.compile(
    r"Stopped by|I stopped at the limit|The card for .* expired|Withdrawn\. Nothing ran|\(Reference "
)
_OFFERS = {voice.RETRY, voice.RAISE_LIMIT, voice.GO_AHEAD, voice.CONTINUE_IN_DM}
_REPLIES = {
    "new": (voice.STARTED_AFRESH, voice.starter_only("new")),
    "compact": (voice.COMPACTED, voice.NOTHING_TO_COMPACT, voice.starter_only("compact")),
    "status": ("- Waiting:",),
    "pause": (voice.NOW_PAUSED,),
    "resume": (voice.RESUMED,),
}


# As things happen


def start(world, what):
    """A pause is certain once every `!resume` was confirmed before it was sent, and it is confirmed too."""
    sent = {kind: [m.at for m in world.messages.values() if m.kind == kind] for kind in ("pause", "resume")}
    if not sent["pause"]:
        return
    paused = {p.key: p.at for p in world.posts if p.first.text.startswith(voice.NOW_PAUSED)}
    resumed = {
        p.key for p in world.posts if p.first.text.startswith(voice.RESUMED) and p.at < sent["pause"][-1]
    }
    if len(paused) == len(sent["pause"]) and len(resumed) == len(sent["resume"]):
        world.require(world.time() < max(paused.values()) + world.slack, PAUSED, f"{what} starts")


def model_request(world, request):
    messages = request.messages
    start(world, "a model call")
    world.require(messages and isinstance(messages[0], UserText), INVALID, "it does not start with a person")
    world.require(messages and not isinstance(messages[-1], Reply), INVALID, "it ends with a reply")
    ids, due = [], []
    for message in messages:
        if isinstance(message, ToolResult):
            world.require(due[:1] == [message.call_id], INVALID, "a result does not follow its call")
            due = due[1:]
        else:
            world.require(not due, INVALID, "a call has no result")
            due = [call.id for call in message.calls] if isinstance(message, Reply) else []
            ids += due
    world.require(not due, INVALID, "a call has no result")
    world.require(len(ids) == len(set(ids)), INVALID, "two calls share an id")


def turn(world, asked, said):
    """`said` is what the request shows as newly spoken, and `asked` adds what its calls were made for."""
    messages = [world.messages[name] for name in asked]
    world.require(asked, UNASKED, f"the model cannot tell what is wanted: {said}")
    world.require(len({(m.author, m.thread) for m in messages}) <= 1, SHARED, f"{asked} are in one turn")
    for text in said:
        for message in (world.messages[name] for name in names("m", text)):
            world.require(f'id="{message.event.person}"' in text, SHARED, f"{message.name} changed hands")
            stale = any(text.endswith(f"\n{wording}") for wording in message.outdated)
            world.require(not stale, UNASKED, f"{message.name} was changed while it was queued")
    for message in messages:
        world.require(message.kind == "ask", UNASKED, f"{message.name} was not for the bot")
        world.require(not message.stopped, STOPPED, f"the model works on {message.name}")
        message.asked = (world.time(), asked)


# Once everything has settled


def ending(world):
    standing = [posted for posted in world.posts if posted.now]
    for key, times in Counter(p.key for p in standing if _is_original(p)).items():
        text = next(posted.now.text for posted in standing if posted.key == key)
        world.require(times == 1, TWICE, f"{text[:40]!r} stands {times} times, unmarked")
    # Of a post and its marked repeat, the bot knows, and so revises, only one.
    latest = {posted.key: posted for posted in sorted(world.posts, key=lambda posted: posted.changed_at)}
    posts = [posted for posted in world.posts if posted is latest[posted.key] and posted.now]
    for posted in (posted for posted in posts if posted.key not in world.untraceable):
        dead = {button.label for button in posted.now.buttons} - _OFFERS
        world.require(not dead, UNTIDY, f"{posted.now.text[:40]!r} still has {sorted(dead)}")
        world.require(not posted.now.draft, UNTIDY, f"the draft {posted.now.text[:40]!r} is left")
    posts = [posted for posted in posts if not posted.now.draft]
    for posted in (posted for posted in posts if voice.EXPOSED in posted.now.text):
        opened = not posted.thread.id and world.lowest("mia", posted.at) < Tier.MEMBER
        world.require(opened, FORGETFUL, f"{posted.thread.key} starts afresh")
    world.counts["drafts that became the answer"] += sum(bool(posted.first.draft) for posted in posts)
    judge_writes.reported(world, posts)
    answered = _answered(world, posts)
    for thread in dict.fromkeys(message.thread for message in world.messages.values()):
        waiting = [m for m in world.messages.values() if m.thread == thread and m.name not in answered]
        here = [posted for posted in posts if posted.thread == thread]
        _are_refused(world, _without_replies(world, waiting, here), here)


def _is_original(posted):
    return voice.POSSIBLE_REPEAT not in posted.first.text


def _answered(world, posts):
    answered, parts = Counter(), {}
    for posted in posts:
        for name, part in re.findall(r"\b(a\d+) part (\d)", posted.now.text):
            parts.setdefault(name, []).append((posted.thread, int(part)))
    for name, found in parts.items():
        asked, count = world.answers[name]
        answered.update(asked)
        for message in (world.messages[name] for name in asked):
            whole = [(message.thread, part) for part in range(count)]
            rule = TWICE if len(found) > count else LOST
            world.require(found == whole, rule, f"{name} is not there once, whole and in order")
            world.require(not message.stopped, STOPPED, f"{message.name} is answered")
    for name, times in answered.items():
        world.require(times == 1, TWICE, f"{name} has {times} answers")
    world.counts["answered"] += len(answered)
    return answered


def _without_replies(world, messages, posts):
    """Pairs commands with their replies, and returns whatever else is owed one."""
    owed = [m for m in messages if m.kind == "ask"]
    for kind, texts in _REPLIES.items():
        commands = [m for m in messages if m.kind == kind]
        for posted in (p for p in posts if any(text in p.now.text for text in texts)):
            earlier = [m for m in commands if m.at <= posted.changed_at]
            world.require(earlier, TWICE, f"!{kind} has one reply too many")
            if earlier:
                commands.remove(earlier[-1])
        owed += commands
    return [m for m in owed if not m.deleted]


def _are_refused(world, messages, posts):
    """A request that the model worked on takes a notice of its own. Other messages may share one."""
    endings, refusals = [], []
    for posted in posts:
        text = posted.now.text
        dropped = voice.EXPOSED in text and voice.ASK_AGAIN in text
        if dropped or _ENDINGS.search(text) or voice.RETRY in (button.label for button in posted.now.buttons):
            endings.append(posted.changed_at)
        elif withdrawn := re.match(r"I withdrew (\d+)", text):
            endings += [posted.changed_at] * int(withdrawn[1])
        elif voice.NO_GUEST_DMS in text or "I did not take the latest" in text:
            refusals.append(posted.changed_at)
        elif "Is it still wanted?" in text:
            quoted = [m for m in messages if m.name in names("m", text) or f"“!{m.kind}”" in text]
            messages = [m for m in messages if m not in quoted]
            world.counts["refused"] += len(quoted)
    world.counts["refused"] += len(messages)
    for message in messages:
        told = any(at >= message.at for at in endings + refusals)
        world.require(told, LOST, f"{message.name} got nothing")
    for since, request in sorted({m.asked for m in messages if m.asked}):
        retried = any(request[0] in names("m", p.now.text) and "Going ahead" in p.now.text for p in posts)
        if retried and any(at >= since for at in refusals):
            continue
        later = [at for at in endings if at >= since]
        world.require(later, LOST, f"{request} got no ending")
        if later:
            endings.remove(min(later))


def recovery(world, probes):
    """With nothing going wrong any more, only an answer will do."""
    final = [posted for posted in world.posts if posted.now and not posted.now.draft]
    shown = {name for p in final for name in re.findall(r"(a\d+) part", p.now.text)}
    answered = {name for answer in shown for name in world.answers[answer][0]}
    for message in probes:
        world.require(message.name in answered, LOST, f"{message.thread.key} is broken for good")

"""The promises, judged only from what the platform, the model and the tools saw."""

import re
from collections import Counter

from bot.domain import voice
from bot.domain.messages import Reply, ToolResult, UserText
from bot.domain.people import Tier
from tests.simulation.world import TOOLS, names, shown

LOST = "every message is answered or visibly refused"
TWICE = "nothing is answered or posted twice"
REPEATED = "no write runs twice"
UNAPPROVED = "no write runs unapproved"
BORROWED = "nobody borrows rights"
SHARED = "speakers never share a turn"
INVALID = "every model request is valid"
STOPPED = "stopped stays stopped"
CARD = "a card is decided once, and tells the truth"
UNKNOWN = "a write that was cut off is reported"
UNASKED = "the model works only on what stands asked"
UNTIDY = "no dead button is left"
FAULT = "the engine raises nothing unexpected"

LOOKUP_SECONDS = 1
"""How old the approver's tier may be when a write starts. A store that fails adds its retries."""
OUTAGE_SECONDS = 16

_ENDINGS = re.compile(r"Stopped by|I stopped at the limit|The card for .* expired|Withdrawn\. Nothing ran")
_REPLIES = {
    "new": (voice.STARTED_AFRESH, voice.starter_only("new")),
    "compact": (voice.COMPACTED, voice.NOTHING_TO_COMPACT, voice.starter_only("compact")),
    "status": ("- Waiting:",),
}


# As things happen


def model_request(world, request):
    messages = request.messages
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


def write(world, call, tool, arguments):
    request = [world.messages[name] for name in call.request]
    world.require((tool, arguments) == (call.tool, call.arguments), UNAPPROVED, f"{call.name} was altered")
    world.require(not any(m.stopped for m in request), STOPPED, f"{call.name} runs for {call.request}")
    since = request[0].at
    if TOOLS[tool].get("hold") != "never" or call.runs or call.repeats:
        slack = OUTAGE_SECONDS if "store fault" in world.troubles else LOOKUP_SECONDS
        approvals = [
            (at, value, name)
            for at, name, value, card in world.clicks
            if value.startswith("approve") and (value, call.name) not in world.used_cards
            if (tool, arguments) in shown(card.first) and at <= card.at + world.card_seconds
            if _may_decide(world, name, call, since=max(at, world.time() - slack))
        ]
        world.require(approvals, REPEATED if call.runs else UNAPPROVED, f"{call.name} has no valid approval")
        if approvals:
            since, value, _ = approvals[0]
            world.used_cards[value, call.name] = tuple(name for _, _, name in approvals)
            world.counts["approved writes"] += 1
    author = request[0].author
    world.require(world.could(author, Tier.MEMBER, since - 1), BORROWED, f"{call.name} runs for {author}")


def _may_decide(world, name, call, since):
    approver = TOOLS[call.tool].get("approver", "owner")
    if approver == "requester":
        return name == world.messages[call.request[0]].author
    return world.could(name, Tier[approver.upper()], since)


def _verdict(post):
    found = re.search(r"(Approved|Denied) by (\w+)|Expired|Withdrawn|Replaced", post.text if post else "")
    return found and found[0]


def revision(world, posted, post):
    if not posted.first.verbatim:
        return
    call, verdict = world.calls[shown(posted.first)[0][1]["job"]], _verdict(post)
    world.require(_verdict(posted.now) in (None, verdict), CARD, f"{call.name} changes to {verdict}")
    if verdict and " by " in verdict:
        button = posted.first.buttons[verdict.startswith("Denied")]
        entitled = any(
            value.removeprefix("form:") == button.value
            and verdict.lower().endswith(name)
            and _may_decide(world, name, call, at)
            for at, name, value, _ in world.clicks
        )
        world.require(entitled, CARD, f"{call.name} is {verdict}, who may not decide or did not click")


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
        dead = {button.label for button in posted.now.buttons} - {voice.RETRY, voice.GO_AHEAD}
        world.require(not dead, UNTIDY, f"{posted.now.text[:40]!r} still has {sorted(dead)}")
    _writes_are_reported(world, posts)
    answered = _answered(world, posts)
    for thread in dict.fromkeys(message.thread for message in world.messages.values()):
        waiting = [m for m in world.messages.values() if m.thread == thread and m.name not in answered]
        here = [posted for posted in posts if posted.thread == thread]
        _are_refused(world, _without_replies(world, waiting, here), here)


def _is_original(posted):
    return voice.POSSIBLE_REPEAT not in posted.first.text


def _said_of(call, card):
    number = names("c", card.first.verbatim).index(call.name) + 1
    own = re.search(rf"Call {number}: [^.]*\.", card.now.text)
    return own[0] if own else card.now.text


def _writes_are_reported(world, posts):
    for call in world.calls.values():
        cards = [p for p in posts if call.name in names("c", p.first.verbatim)]
        if any(voice.OUTCOMES["done"] in _said_of(call, card) for card in cards):
            world.require(call.runs, CARD, f"{call.name} never ran")
        for card in cards:
            if approvers := world.used_cards.get((card.first.buttons[0].value, call.name)):
                unrun = re.search(r"Nothing ran|did not run|runs next", _said_of(call, card))
                world.require(not unrun, CARD, f"{call.name} ran, and its card says otherwise")
                valid = str(_verdict(card.now)).lower().endswith(approvers)
                world.require(valid, UNAPPROVED, f"{call.name} ran after its approver was demoted")
    cut_off = Counter()
    for call in world.calls.values():
        cut_off[world.messages[call.request[0]].thread, call.tool] += call.cut_off
    for (thread, tool), times in cut_off.items():
        told = sum(p.thread == thread and voice.outcome_unknown(f"t.{tool}") in p.now.text for p in posts)
        world.require(told >= times, UNKNOWN, f"{tool} in {thread.key}: {times} cut off, {told} reported")
        world.counts["writes cut off"] += times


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
    shown = {name for p in world.posts if p.now for name in re.findall(r"(a\d+) part", p.now.text)}
    answered = {name for answer in shown for name in world.answers[answer][0]}
    for message in probes:
        world.require(message.name in answered, LOST, f"{message.thread.key} is broken for good")

"""The promises about writes: what lets one run, and what its card and the audit trail say of it."""

import json
import re
from collections import Counter

from bot.domain import voice
from bot.domain.people import Tier
from bot.store import audit, audit_reading
from tests.simulation.rules import AUDITED, BORROWED, CARD, REPEATED, STOPPED, UNAPPROVED, UNKNOWN
from tests.simulation.world import TOOLS, names, shown

GRANT_SECONDS = 3600
APPROVING = (voice.APPROVE, voice.ALLOW_FOR_AN_HOUR)
_VERDICT = re.compile(r"(Approved|Denied) by ([\w, ]+?)(?:, for an hour)?[.:]|Expired|Withdrawn|Replaced")


# As things happen


def write(world, call, tool, arguments):
    request = [world.messages[name] for name in call.request]
    world.require(not any(m.stopped for m in request), STOPPED, f"{call.name} runs for {call.request}")
    edited = any(json.loads(press.text) == arguments for press in _edits(world, call, world.cards(call)))
    intact = tool == call.tool and (edited or arguments == call.arguments)
    world.require(intact, UNAPPROVED, f"{call.name} was altered")
    author, since = request[0].author, request[0].at
    if cards := world.cards(call):
        since = _use_card(world, call, cards[-1], (tool, arguments)) or since
    elif call.runs or call.repeats:
        world.require(False, REPEATED if call.runs else UNAPPROVED, f"{call.name} is repeated with no card")
    elif _is_held(call):
        world.require(_is_granted(world, call), UNAPPROVED, f"{call.name} has neither card nor grant")
        world.counts["granted writes"] += 1
    world.require(world.could(author, Tier.MEMBER, since - 1), BORROWED, f"{call.name} runs for {author}")
    world.writes[f"t.{tool}", json.dumps(arguments)] += 1
    world.counts["edited writes"] += edited


def _is_held(call):
    rule = TOOLS[call.tool]
    return call.tainted if rule["effect"] == "egress" else rule.get("hold") != "never"


def _use_card(world, call, card, ran):
    """Only a call's latest card counts, and only once. Returns when its first valid vote was cast."""
    votes = [
        press
        for press in world.presses(card, *APPROVING)
        if press.at <= card.at + world.card_seconds
        if _may_decide(world, press.who, call, since=max(press.at, world.time() - world.slack))
    ]
    voters, calls = {press.who for press in votes}, shown(card.first)
    valid = ran in calls and len(voters) >= _quorum(call) and (card.card, call.name) not in world.used_cards
    world.require(valid, REPEATED if call.runs else UNAPPROVED, f"{call.name} has no valid approval")
    if not valid:
        return None
    later = [arguments["job"] for _, arguments in calls[calls.index(ran) + 1 :]]
    in_order = not any((card.card, name) in world.used_cards for name in later)
    world.require(in_order, CARD, f"{call.name} runs out of its card's order")
    world.used_cards[card.card, call.name] = voters
    world.counts["approved writes"] += 1
    world.counts["approved writes in a batch"] += len(calls) > 1
    world.counts["approved writes that took two votes"] += _quorum(call) > 1
    return votes[0].at


def _is_granted(world, call):
    """The same person, thread, tool and target, from someone who could approve it now."""
    asker = world.messages[call.request[0]]
    for press in (press for press in world.clicks if press.label == voice.ALLOW_FOR_AN_HOUR):
        [(tool, arguments)] = shown(press.posted.first)
        first = world.calls[arguments["job"]]
        holder = world.messages[first.request[0]]
        if (
            (tool, arguments["to"]) == (call.tool, call.arguments["to"])
            and (holder.author, holder.thread) == (asker.author, asker.thread)
            and world.time() <= press.at + GRANT_SECONDS + world.slack
            and _may_decide(world, press.who, call, since=world.time() - world.slack)
            and (gave_grant(press) or not _verdict(press.posted.now))  # The card may be behind.
        ):
            return True
    return False


def gave_grant(press):
    """Of all who pressed a card's buttons, only the one whom it names gave anything."""
    card = press.posted.now
    return _verdict(card) == ("Approved", {press.who}) and ", for an hour" in card.text


def _quorum(call):
    return TOOLS[call.tool].get("quorum", 1)


def _may_decide(world, name, call, since):
    approver = TOOLS[call.tool].get("approver", "owner")
    if approver == "requester":
        return name == _requester(world, call)
    return world.could(name, Tier[approver.upper()], since)


def _requester(world, call):
    return world.messages[call.request[0]].author


def _edits(world, call, cards):
    """Those by people who may edit."""
    return [
        press
        for card in cards
        for press in world.presses(card, voice.EDIT)
        if press.who == _requester(world, call) or _may_decide(world, press.who, call, press.at)
    ]


def _verdict(post):
    """The word, and who decided. One who could not be looked up is named by their id."""
    found = _VERDICT.search(post.text if post else "")
    if not found:
        return None
    deciders = found[2].split(", ") if found[2] else ()
    return found[1] or found[0], frozenset(name.removeprefix("U").lower() for name in deciders)


def revision(world, posted, post):
    if not posted.card:
        return
    call, verdict = world.calls[names("c", posted.first.verbatim)[0]], _verdict(post)
    world.require(_verdict(posted.now) in (None, verdict), CARD, f"{call.name} changes to {verdict}")
    if verdict and not _verdict(posted.now):
        world.require(_is_earned(world, posted, call, *verdict), CARD, f"{call.name} is wrongly {verdict}")
        world.counts[f"cards {verdict[0].lower()}"] += 1


def _is_earned(world, card, call, word, deciders):
    def entitled(*labels):
        return {p.who for p in world.presses(card, *labels) if _may_decide(world, p.who, call, p.at)}

    match word:
        case "Approved":
            return len(deciders) >= _quorum(call) and deciders <= entitled(*APPROVING)
        case "Denied":
            return deciders <= entitled(voice.DENY, voice.DENY_WITH_REASON)
        case "Replaced":
            return _edits(world, call, [card])
        case "Withdrawn":
            return _may_be_withdrawn(world, card, call)
    return world.time() >= call.at + world.card_seconds


def _may_be_withdrawn(world, card, call):
    """By its requester, by a stop, or because the conversation started afresh."""
    thread = world.messages[call.request[0]].thread
    return (
        any(press.who == _requester(world, call) for press in world.presses(card, voice.WITHDRAW))
        or any(press.label == voice.STOP and press.posted.thread == thread for press in world.clicks)
        or any(m.kind in ("stop", "new") and m.thread == thread for m in world.messages.values())
        or (not thread.id and world.lowest("mia", world.time()) < Tier.MEMBER)
    )


# Once everything has settled


def reported(world, posts):
    for card in (posted for posted in posts if posted.card):
        for number, name in enumerate(names("c", card.first.verbatim), 1):
            own = re.search(rf"Call {number}: [^.]*\.", card.now.text)
            _tells_the_truth(world, world.calls[name], card, own[0] if own else card.now.text)
    cut_off = Counter()
    for call in world.calls.values():
        cut_off[world.messages[call.request[0]].thread, call.tool] += call.cut_off
    for (thread, tool), times in cut_off.items():
        told = sum(p.thread == thread and voice.outcome_unknown(f"t.{tool}") in p.now.text for p in posts)
        world.require(told >= times, UNKNOWN, f"{tool} in {thread.key}: {times} cut off, {told} reported")
        world.counts["writes cut off"] += times


def _tells_the_truth(world, call, card, said):
    voters = world.used_cards.get((card.card, call.name))
    if voice.OUTCOMES["done"] in said:
        world.require(voters, CARD, f"{call.name} never ran by this card")
    if card.key not in world.untraceable:
        world.require("runs next" not in said, CARD, f"the card of {call.name} never says how it went")
    if voters:
        unrun = re.search(r"Nothing ran|did not run|runs next", said)
        world.require(not unrun, CARD, f"{call.name} ran, and its card says otherwise")
        _, named = _verdict(card.now) or ("", set())
        valid = len(named & voters) >= _quorum(call)
        world.require(valid, UNAPPROVED, f"{call.name} ran after its approver was demoted")


def audit_trail(world, conn):
    head = audit_reading.verify(conn)
    world.require(isinstance(head, audit_reading.Head), AUDITED, f"{head}")
    started, wanted, seq = Counter(), audit_reading.Filter(kind=[audit.Kind.STARTED]), 0
    while rows := audit_reading.page(conn, wanted, seq):
        started.update((row.tool, json.dumps(audit.load(row.content)["arguments"])) for row in rows)
        seq = rows[-1].seq
    for tool, arguments in world.writes - started:
        world.require(False, AUDITED, f"{tool} ran with {arguments} more often than it is recorded")

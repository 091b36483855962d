"""Standing grants: one approval that holds for the same call in later runs of a schedule."""

from sqlalchemy import Connection

from bot.conversations.feature import Act, Pressed
from bot.conversations.holding import cards, deciding, granting
from bot.conversations.running.calls import Calls
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import Button, Post
from bot.domain.schedules import Schedule, Standing
from bot.domain.tools import Effect, HeldCall
from bot.domain.voice import schedules as words
from bot.store import actions, audit, conversations, outbox, schedules, turns
from bot.store.actions import Action, Decision
from bot.tools.tool import digest

VERB = "standing"
MOST_GRANTS = 10


def _can_stand(conn: Connection, services: Services, action: Action) -> bool:
    call = action.call
    tool = cards.tool_of(services.toolbox, action, conversations.get(conn, action.conversation))
    alone = len(action.calls) == 1 and call.is_approval and all(need.quorum == 1 for need in call.needs)
    return bool(alone and tool and tool.rule_in(services.policy).effect is not Effect.DESTRUCTIVE)


def offer(conn: Connection, services: Services, schedule: Schedule, conversation: int) -> None:
    """Under a run's card, and under each copy of it."""
    for action in actions.pending(conn, conversation) if schedule.next_due is not None else ():
        if _can_stand(conn, services, action):
            text = words.grant_offer(schedule.id, action.call.tool, action.call.targets)
            post = Post(text, buttons=(Button(words.ALWAYS_ALLOW, f"{VERB}:{action.id}"),))
            for person in ("", *action.absent):
                outbox.add(
                    conn, conversation, post, services.now(), label=_label(conversation), recipient=person
                )


def withdraw_offer(conn: Connection, conversation: int) -> None:
    outbox.revise(conn, _label(conversation), None)


def _label(conversation: int) -> str:
    return f"{VERB}:{conversation}"


def _current(conn: Connection, id: str | None, conversation: int) -> Schedule | None:
    """The schedule of that run, unless it has been edited since the run began."""
    schedule, run = schedules.get(conn, id or ""), schedules.run_in(conn, id or "", conversation)
    return schedule if schedule and run and run.edits == schedule.edits else None


def _bound(call: HeldCall) -> dict[str, object]:
    return call.arguments if call.targets is None else {name: call.arguments[name] for name in call.targets}


async def give(services: Services, pressed: Pressed) -> Act:
    """It approves the card too."""
    by, place = pressed.speaker, pressed.click.thread.place

    def act(conn: Connection) -> str | None:
        now, decision = services.now(), Decision(by, place)
        if isinstance(action := deciding.waiting(conn, "".join(pressed.parts), now), str):
            return action
        call = action.call
        bounds = turns.get(conn, action.turn).checkpoint.bounds
        schedule = _current(conn, bounds.schedule, action.conversation)
        if not schedule or not _can_stand(conn, services, action):
            return voice.BUTTON_SPENT
        if deciding.lacking(services.policy, action, call.needs, [by]):
            return voice.cannot_decide(call.needs)
        if len(schedule.grants) >= MOST_GRANTS:
            return words.too_many_grants(MOST_GRANTS)
        exact = call.targets is None
        grant = Standing(
            call.tool, call.definition, _bound(call), exact, action.floor, call.needs, call.reason, by, place
        )
        schedules.update(conn, schedule, grants=(*schedule.grants, grant))
        noted = Decision(by, place, f"For schedule {schedule.id}.")
        cards.record(conn, action, audit.Kind.GRANTED, noted, now)
        outbox.say(conn, action.conversation, words.granted(schedule, grant), now)
        return deciding.press(conn, "approve", action.id, decision, services.policy, now)

    return act


async def covering(turn: Calls, call: HeldCall, _effect: Effect) -> str | None:
    """Only a grant whose giver could still approve the call alone counts."""
    services, id = turn.services, turn.bounds.schedule
    if not id or not (schedule := await services.db.run(_current, id, turn.conversation.id)):
        return None
    # By digest, since to Python 1, 1.0 and true are equal.
    wanted = (call.definition, digest(_bound(call)), call.targets is None, call.needs, call.reason)
    for grant in schedule.grants:
        given = (grant.definition, digest(grant.arguments), grant.exact, grant.needs, grant.reason)
        fits = given == wanted and (grant.exact or turn.floor >= grant.floor)
        if fits and await granting.could_approve(
            services, grant.by.person, grant.place, call, turn.speaker.person
        ):
            return f"Allowed for schedule {id} by {grant.by.person}."
    return None

"""A private chat. It is a conversation of the HTTP channel, and is shown by the timeline."""

import asyncio
from dataclasses import replace

from fastapi import Response

from bot.conversations import personas
from bot.conversations.remote import sending
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.bounds import Bounds
from bot.domain.people import Tier
from bot.domain.voice import console as words
from bot.store import web
from bot.store.signals import Notice
from bot.web.console import trial
from bot.web.console.approvals import LONGEST_ANSWER
from bot.web.console.guards import pages
from bot.web.console.visit import Form, Visitor, typed
from bot.web.shapes import LONGEST_TEXT, Id

RECENT = 5
ECHO_SECONDS = 0.1
TIERS = {str(tier): tier for tier in (Tier.OWNER, Tier.ADMIN, Tier.MEMBER, Tier.GUEST)}

router = pages()


@router.get("/playground")
async def playground(visit: Visitor) -> Response:
    visit.require(Tier.MEMBER)
    desk = visit.desk
    return visit.page(
        "playground.html",
        tiers=TIERS,
        personas=personas.allowed(desk.services.settings, desk.place, desk.speaker.tier),
        recent=(await desk.page(RECENT, place=desk.place)).conversations,
    )


@router.post("/playground")
async def start(visit: Visitor, form: Form) -> Response:
    bounds = Bounds(dry_run="dry_run" in form, persona=form.get("persona"))
    if "tier" in form:
        visit.require(Tier.OWNER)
        if form["tier"] not in TIERS:
            raise Refusal(Why.INVALID, words.one_of("tier", TIERS))
        bounds = replace(bounds, tier=TIERS[form["tier"]])
    message = sending.Message(typed(form, "text", LONGEST_TEXT), bounds=bounds)
    sent = await sending.send(visit.desk, trial.new_key(bounds), message)
    return visit.go(f"/conversations/{sent.conversation}")


@router.post("/conversations/{id}/messages")
async def say(visit: Visitor, id: Id, form: Form) -> Response:
    bounds = trial.bounds_of((await visit.desk.own(id)).thread)
    await sending.send(visit.desk, id, sending.Message(typed(form, "text", LONGEST_TEXT), bounds=bounds))
    # The start of a turn sends no notice, and the page would show their message only at its next poll.
    asyncio.get_running_loop().call_later(ECHO_SECONDS, visit.services.hear, Notice(web.topic(id)))
    return visit.done(f"/conversations/{id}")


@router.post("/conversations/{id}/buttons")
async def press(visit: Visitor, id: Id, form: Form) -> Response:
    value, text = typed(form, "value", 100), typed(form, "text", LONGEST_ANSWER, needed=False)
    return visit.done(f"/conversations/{id}", await sending.press(visit.desk, id, value, text))

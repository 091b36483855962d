"""Signed requests that start a task in a chat thread. The signature is that of Standard Webhooks."""

import hmac
import re
from base64 import b64encode
from hashlib import sha256
from secrets import token_hex
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request
from sqlalchemy import Connection

from bot.config.http import WebhookSettings
from bot.config.webhooks import webhook_key, webhooks_of
from bot.conversations.remote import views
from bot.conversations.remote.once import Once, Sent
from bot.conversations.remote.refusal import Refusal, Why
from bot.conversations.services import Services
from bot.domain.bounds import Bounds
from bot.domain.people import Trust
from bot.domain.voice import remote as words
from bot.store import browsing, conversations, inbox
from bot.web.api import PROBLEMS

WINDOW_SECONDS = 300
LARGEST_PAYLOAD = 64 << 10
MOST_WAITING = 20
Signed = Annotated[str, Header()]


class Started(views.View):
    conversation: int


def router(services: Services) -> APIRouter:
    hooks = webhooks_of(services.settings)
    keys = {name: webhook_key(services.settings, name, services.env) for name in hooks}
    routes = APIRouter(tags=["webhooks"], responses=PROBLEMS)

    @routes.post("/webhooks/{name}", status_code=202)
    async def deliver_webhook(
        request: Request,
        name: str,
        webhook_id: Signed = "",
        webhook_timestamp: Signed = "",
        webhook_signature: Signed = "",
    ) -> Started:
        """Start the webhook's task. The body is any text. A repeat of an id starts nothing."""
        if name not in hooks:
            raise HTTPException(404, words.missing("webhook"))
        payload, now = await request.body(), services.now()
        if len(payload) > LARGEST_PAYLOAD:
            raise HTTPException(413, f"A webhook's payload has at most {LARGEST_PAYLOAD} bytes.")
        _verify(keys[name], webhook_id, webhook_timestamp, webhook_signature, payload, now)
        text = services.clean(words.webhook_task(hooks[name].prompt, name, payload.decode(errors="replace")))
        once = Once(f"webhook:{name}", webhook_id, sha256(payload).hexdigest())
        sent = await services.db.attempt(
            once.send, lambda conn: _start(conn, name, hooks[name], text, now), now
        )
        return Started(conversation=sent.conversation)

    return routes


def _verify(key: bytes, id: str, timestamp: str, signatures: str, payload: bytes, now: float) -> None:
    if not (id and signatures and re.fullmatch("[0-9]{1,15}", timestamp)):
        raise HTTPException(
            401, "Send the headers webhook-id, webhook-timestamp (seconds) and webhook-signature."
        )
    signed = f"{id}.{timestamp}.".encode("latin-1") + payload
    expected = b"v1," + b64encode(hmac.digest(key, signed, sha256))
    if not any(hmac.compare_digest(expected, given) for given in signatures.encode("latin-1").split()):
        raise HTTPException(401, "The signature does not match. Check the secret.")
    if abs(now - int(timestamp)) > WINDOW_SECONDS:
        raise HTTPException(401, f"The timestamp is more than {WINDOW_SECONDS} s off. Check both clocks.")


def _start(conn: Connection, name: str, hook: WebhookSettings, text: str, now: float) -> Sent:
    """As with a schedule's run, the task's first post opens its thread."""
    prefix = f"webhook:{name}:"
    if browsing.waiting_under(conn, prefix) >= MOST_WAITING:
        raise Refusal(Why.FULL, words.QUEUE_FULL)
    key = prefix + token_hex(12)
    id = conversations.create_unopened(conn, key, hook.post_to, name, hook.run_as, now).id
    bounds = Bounds(floor=Trust.UNTRUSTED, tools=hook.tools, dry_run=hook.dry_run, persona=hook.persona)
    item = inbox.add(
        conn, key, id, inbox.Kind.TASK, inbox.State.WAITING, hook.run_as, text, now, bounds=bounds
    )
    return Sent(id, item.id)

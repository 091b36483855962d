"""The chat's two ends of a sign-in: the link goes out, and the code comes back."""

import secrets

from sqlalchemy import Connection

from bot.conversations.feature import Act, Pressed
from bot.conversations.holding import cards, deciding
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.voice import sign_in as words
from bot.features.sign_in import servers
from bot.store import accounts, actions
from bot.store.accounts import MINUTES, Account, Stage
from bot.store.actions import Action, Decision, State
from bot.tools.tool import digest

TRIES = 3


def _card(conn: Connection, services: Services, pressed: Pressed) -> Action | str:
    """The sign-in card, or why this person cannot use it."""
    if isinstance(action := deciding.waiting(conn, "".join(pressed.parts), services.now()), str):
        return action
    if action.requester.person != pressed.speaker.person:
        return voice.NOT_YOUR_BUTTON
    return action if action.call.sign_in in servers.personal(services.settings) else voice.BUTTON_SPENT


async def give_link(services: Services, pressed: Pressed) -> Act:
    def give(conn: Connection) -> str:
        if isinstance(card := _card(conn, services, pressed), str):
            return card
        who, server, link = pressed.speaker, card.call.sign_in, secrets.token_urlsafe(24)
        account = Account(
            secrets.token_hex(12),
            who.person,
            who.name,
            server,
            proof=digest(link),
            expires_at=services.now() + 60 * MINUTES,
        )
        accounts.begin(conn, account)
        return words.link(server, servers.page(services.settings, f"{server}/start/{link}"), MINUTES)

    return give


async def take_code(services: Services, pressed: Pressed) -> Act:
    account = await services.db.run(_confirmed, services, pressed)
    if isinstance(account, str):
        return lambda _: account
    # Here, so that a bot with no such server never imports the MCP SDK.
    from bot.features.sign_in.calling import learn_if_possible

    await learn_if_possible(services, account)  # First, so that the turns which go on have its tools.
    return lambda conn: _bind(conn, account, pressed, services.now())


def _confirmed(conn: Connection, services: Services, pressed: Pressed) -> Account | str:
    if isinstance(card := _card(conn, services, pressed), str):
        return card
    account = accounts.under_way(conn, pressed.speaker.person, card.call.sign_in, services.now())
    if not account or account.stage is not Stage.UNCONFIRMED:
        return words.NO_CODE_YET
    if digest("".join(filter(str.isdecimal, pressed.click.text))) == account.proof:
        return account
    if left := TRIES - account.tries - 1:
        accounts.change(conn, account, tries=account.tries + 1)
        return words.wrong_code(left)
    accounts.drop(conn, account.id)
    return words.TOO_MANY_TRIES


def _bind(conn: Connection, account: Account, pressed: Pressed, now: float) -> str | None:
    """Every card that waits for this sign-in goes on, in whatever conversation."""
    if not accounts.bind(conn, account):
        return voice.BUTTON_SPENT
    decision = Decision(pressed.speaker, pressed.click.thread.place)
    for action in actions.waiting(conn, now):
        if (action.requester.person, action.call.sign_in) == (account.person, account.server):
            cards.settle(conn, action, State.APPROVED, now, decision)
    return None

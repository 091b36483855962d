"""Cards, with the text, arguments and buttons that they have in chat."""

from dataclasses import dataclass

from fastapi import Response

from bot.conversations.holding import card_view
from bot.conversations.remote import approving, sending
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.chat import FORM, Button, Post
from bot.domain.voice.remote import missing
from bot.store import actions, conversations
from bot.store.actions import Action
from bot.web.console.guards import pages
from bot.web.console.visit import Form, Visitor, by_script, typed
from bot.web.shapes import Hex

MOST_CARDS = 25
LONGEST_ANSWER = 4000

router = pages()


@dataclass(frozen=True, slots=True)
class Card:
    action: Action
    post: Post
    buttons: list[Button]
    """Those that could work for this person. Each press is judged all the same."""

    @staticmethod
    def of(action: Action, desk: Desk, *, may_press: bool = True) -> "Card":
        post = card_view.card(action)
        return Card(action, post, [b for b in post.buttons if may_press and _is_for(desk, action, b)])


def _is_for(desk: Desk, action: Action, button: Button) -> bool:
    policy, needs, requester = desk.services.policy, action.call.needs, action.requester.person
    own = policy.identity(desk.person) == policy.identity(requester)
    if not action.call.is_approval:
        return own
    denies = policy.may_deny(needs, desk.speaker, requester)
    by_verb = {"withdraw": own, "deny": denies, "edit": own or denies}
    verb = button.value.removeprefix(FORM).partition(":")[0]
    return by_verb.get(verb, policy.may_vote(needs, desk.speaker, requester))


@router.get("")
@router.get("/")
async def home(visit: Visitor) -> Response:
    return visit.go("/approvals")


@router.get("/approvals")
async def waiting(visit: Visitor) -> Response:
    found = await approving.waiting(visit.desk)
    cards = [Card.of(action, visit.desk) for action in found[:MOST_CARDS]]
    template = "parts/cards.html" if by_script(visit.request) else "approvals.html"
    return visit.page(template, cards=cards, more=len(found) - len(cards))


@router.get("/approvals/{id}")
async def thread_of_card(visit: Visitor, id: Hex) -> Response:
    """An approver who was sent a copy sees only the card."""
    desk, action = visit.desk, await approving.card(visit.desk, id)
    if await desk.sees(await desk.services.db.attempt(conversations.get, action.conversation)):
        return visit.go(f"/conversations/{action.conversation}")
    return visit.page("approval.html", cards=[Card.of(action, desk)])


@router.post("/approvals/{id}")
async def press(visit: Visitor, id: Hex, form: Form) -> Response:
    desk, value = visit.desk, form.get("value", "")
    action = await approving.card(desk, id)
    if action.state is not actions.State.PENDING:
        told = card_view.verdict(action)
    elif value in (button.value for button in card_view.card(action).buttons):
        told = await sending.click(desk, value, typed(form, "text", LONGEST_ANSWER, needed=False))
    else:
        raise Refusal(Why.MISSING, missing("button"))
    after = await desk.services.db.attempt(actions.get, id) or action
    # A card that has not changed is not drawn again, so it keeps what they have typed.
    unchanged = after == action and after.state is actions.State.PENDING
    cards = [] if unchanged else [Card.of(after, desk)]
    return visit.done("/approvals", told, visit.html("parts/cards.html", cards=cards))

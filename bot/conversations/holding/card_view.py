"""How a card looks. Arguments are shown so that they can neither fake its text nor hide a character."""

import json
from collections.abc import Sequence

from bot.conversations.holding import sign_in_card
from bot.domain import voice
from bot.domain.chat import EDIT_FORM, FORM, Button, File, Post
from bot.domain.messages import Outcome
from bot.domain.text import utf16_units
from bot.store.actions import Action, State

INLINE_UNITS = 1000
"""Arguments longer than this, in UTF-16 units, go in a file."""
_CARD_UNITS = 1400
"""So do those that take a new card past this. Of Discord's 2,000, the rest is for pings and votes."""
FILE = "arguments.json"


def card(action: Action, outcomes: Sequence[Outcome] = ()) -> Post:
    if action.call.is_question:
        return _question(action)
    if action.call.sign_in:
        return sign_in_card.card(action)
    calls, pending = action.calls, action.state is State.PENDING
    batch = [{"tool": call.tool, "arguments": call.arguments} for call in calls]
    shown = _written(batch if len(calls) > 1 else action.call.arguments)
    room = min(INLINE_UNITS, _CARD_UNITS - utf16_units(_text(action, _terms(action))))
    attached = utf16_units(shown) > room
    votes = [voice.votes_so_far([vote.by.name for vote in action.votes])] if action.votes else []
    lines = [*_terms(action), *votes] if pending else [verdict(action, outcomes)]
    lines += [voice.arguments_attached(FILE, len(shown))] if attached else []
    editable = len(calls) == 1 and not (attached or action.call.details)
    return Post(
        _text(action, lines, pending=pending),
        verbatim="" if attached else shown,
        buttons=_buttons(action, editable=editable) if pending else (),
        file=File(FILE, shown) if attached and pending else None,
    )


def _text(action: Action, lines: Sequence[str], *, pending: bool = True) -> str:
    who, edited = action.requester, [voice.edited_by(action.editor.name)] if action.editor else []
    return voice.card(
        [call.tool for call in action.calls],
        who.name,
        who.person,
        [*edited, *action.call.details, *lines],
        pending=pending,
    )


def on_page(action: Action) -> Post:
    """A page holds no file, and nobody may approve what they cannot see."""
    post = card(action)
    if post.file:
        return Post(f"{post.text}\n- {voice.DECIDE_ON_THE_CARD}")
    return Post(post.text, post.verbatim, tuple(b for b in post.buttons if not b.value.startswith(EDIT_FORM)))


def verdict(action: Action, outcomes: Sequence[Outcome] = ()) -> str:
    decision = action.decision
    match action.state:
        case State.APPROVED | State.DENIED if decision and action.call.is_question:
            return voice.answered(decision.answer) if action.state is State.APPROVED else voice.SKIPPED
        case State.APPROVED:
            return voice.approved([vote.by.name for vote in action.votes], outcomes, granted=action.granted)
        case State.DENIED if decision:
            return voice.denied(decision.by.name, decision.answer)
        case State.REPLACED:
            return voice.REPLACED
    return voice.EXPIRED if action.state is State.EXPIRED else voice.WITHDRAWN


def _terms(action: Action) -> list[str]:
    reason = voice.all_reasons([call.reason for call in action.calls])
    covers = [voice.grant_covers(action.call.targets or ())] if action.grantable else []
    return [*voice.card_terms(reason, action.call.needs, action.expires_at), *covers]


def _buttons(action: Action, *, editable: bool) -> tuple[Button, ...]:
    id = action.id
    return (
        Button(voice.APPROVE, f"approve:{id}", "primary"),
        Button(voice.DENY, f"deny:{id}", "danger"),
        *([Button(voice.ALLOW_FOR_AN_HOUR, f"grant:{id}")] if action.grantable else []),
        Button(voice.DENY_WITH_REASON, f"{FORM}deny:{id}"),
        *([Button(voice.EDIT, f"{EDIT_FORM}{id}")] if editable else []),
        *(Button(label, f"{verb}:{id}") for label, verb in action.call.buttons),
        Button(voice.WITHDRAW, f"withdraw:{id}"),
    )


def _question(action: Action) -> Post:
    arguments, name, id = action.call.arguments, action.requester.name, action.id
    if action.state is not State.PENDING:
        return Post(voice.question(name, arguments["question"], verdict(action)))
    buttons = choice_buttons(arguments.get("choices", ()), f"choose:{id}", f"{FORM}answer:{id}", f"deny:{id}")
    return Post(voice.question(name, arguments["question"]), buttons=buttons)


def choice_buttons(choices: Sequence[str], choose: str, form: str | None, skip: str) -> tuple[Button, ...]:
    """A choice's value is `choose` and its number."""
    buttons = [
        Button(" ".join(choice.split()), f"{choose}:{n}", "primary") for n, choice in enumerate(choices)
    ]
    buttons += [Button(voice.OTHER if choices else voice.ANSWER, form)] if form else []
    return (*buttons, Button(voice.SKIP, skip))


def _written(arguments: object) -> str:
    """JSON of the same meaning, in which no character is hidden and none can end a code block."""
    text = json.dumps(arguments, indent=2, ensure_ascii=False)
    hidden = {char for char in set(text) if _is_hidden(char)} - {"\n"}
    return text.translate(
        {ord(char): json.dumps(char)[1:-1] for char in hidden} | {0x60: r"\u0060", 0x7F: r"\u007f"}
    )


_BLANK = "\u034f\u115f\u1160\u17b4\u17b5\u180b\u180c\u180d\u180f\u2800\u3164\uffa0"
"""Printable to Python, and invisible on a screen. So are variation selectors."""


def _is_hidden(char: str) -> bool:
    selector = "\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef"
    return not char.isprintable() or selector or char in _BLANK

"""Answers to commands, and a person's own page."""

from bot.domain.people import Speaker, Tier
from bot.domain.voice.words import a, code, count, plain

STARTED_AFRESH = "Started afresh. What was said before is archived, and I no longer see it."
FORGOTTEN = "I have deleted my copy of this conversation. The messages here in the chat stay."
HELP = (
    "Mention me or send me a DM. While it is just the two of us in a thread, you need not mention me, "
    "and what you write while I work steers me."
)


NO_SUCH_COMMAND = "I don't know that command. `/threadhand help` lists them. To ask me something, mention me."


def who_you_are(speaker: Speaker) -> str:
    return f"You are {plain(speaker.name)}, {a(speaker.tier)}. Your id is {code(speaker.person)}."


def needs_thread(command: str) -> str:
    return f"That is about one conversation. Write `!{command}` there, as an ordinary message."


def command_taken(command: str) -> str:
    return f"Got `{command}`."


def asked_by_command(name: str, text: str) -> str:
    return f"{plain(name)} asked: {plain(text, 600)}"


def status_in_place(running: int, cards: int, tier: Tier) -> str:
    return f"You are {a(tier)}. Yours here: {count(running, 'request')} in progress, {count(cards, 'card')}."


def stopped_in_place(requests: int) -> str:
    return f"I stopped {count(requests, 'request')} of yours here."


def needs_text(command: str) -> str:
    return f"`!{command}` needs some text after it."


def starter_only(command: str) -> str:
    return f"In a shared thread, `!{command}` is for the person who started it, or an admin."


def status(
    working_for: str | None, queued: int, cards: int, context: int, window: int, tokens: int, tier: Tier
) -> str:
    return (
        f"**{f'Working for {plain(working_for)}' if working_for else 'Idle'}**\n"
        f"- Waiting: {count(queued, 'message')}, {count(cards, 'card')}\n"
        f"- Context: about {context:,} of {window:,} tokens ({context / window:.0%})\n"
        f"- Used so far: {count(tokens, 'token')}\n"
        f"- You are {a(tier)}"
    )


DECIDE_ON_THE_CARD = "The file is with the card, so decide there."


def home_cards(cards: int, most: int) -> str:
    more = f" The first {most} are shown." if cards > most else ""
    return f"**Waiting for you**\n\n{count(cards, 'card') if cards else 'Nothing'}.{more}"


def home_usage(today: int, month: int, tier: Tier) -> str:
    used = f"{count(today, 'token')} in the last 24 hours, {month:,} in 30 days."
    return f"**Your usage**\n\n{used} You are {a(tier)}."


DONE = "Done."

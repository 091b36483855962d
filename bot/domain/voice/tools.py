"""About sign-ins, dry runs and questions from inside a call."""

from bot.domain.voice.words import code, plain

DRY_RUN_ON = "Dry run is on in this conversation: only reads run. `!dryrun off` ends it."
DRY_RUN_OFF = "Dry run is off."
DRY_RUN_MARK = "_Dry run: nothing was changed._"
NO_ANSWER = "No answer came."
NOT_WAITING = "That question is no longer waiting."


def needs_sign_in(server: str) -> str:
    return f"It needs a sign-in to {code(server)}."


def not_run_in_dry_run(tool: str, *, held: bool) -> str:
    return f"Dry run: {code(tool)} would have {'waited for approval' if held else 'run'}."


def asks(source: str, name: str, question: str, verdict: str = "") -> str:
    return f"**{code(source)} asks {plain(name)}:** {plain(question, 800)}\n\n{verdict}".strip()


def answer_too_long(most: int) -> str:
    return f"The answer may have at most {most:,} characters, so the question still waits."


def result(text: str) -> str:
    """A tool's own output, in a code block that it cannot end."""
    inert = text.replace("``", "`\u200b`\u200b").strip() or "(no output)"
    return f"```\n{inert}\n```"

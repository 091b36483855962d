"""Memory across conversations."""

from bot.conversations.feature import Command, Feature
from bot.features.memory import command, recalling, tools, upkeep

FEATURE = Feature(
    tools=lambda settings: tools.TOOLS,
    open=upkeep.watching,
    run=upkeep.run,
    before_turn=recalling.before_turn,
    commands={
        "memory": Command("list or delete what I remember", looks_up=command.typed, urgent=True, takes="[N]")
    },
    buttons={command.VERB: command.pressed},
)

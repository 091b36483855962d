"""Schedules: made in chat or in the config, and run by one timer."""

from bot.conversations.feature import Command, Feature
from bot.features.scheduling import confirming, managing, reports, standing, timer

FEATURE = Feature(
    tools=lambda settings: (confirming.TOOL, managing.TOOL, reports.TOOL),
    run=timer.keep_time,
    commands={
        "schedules": Command("list and manage schedules", looks_up=managing.command, urgent=True, takes="…")
    },
    buttons={confirming.TRIAL: confirming.trial, standing.VERB: standing.give},
    before_turn=reports.brief,
    on_end=reports.ended,
    undelivered=reports.undelivered,
    granted=standing.covering,
)

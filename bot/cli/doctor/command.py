"""Checks everything that `run` will need, and changes nothing."""

import asyncio
import logging
import os
from pathlib import Path

from bot.cli.doctor import agent, machine, postgres, team
from bot.cli.doctor.report import Report
from bot.config.env_file import EnvFile
from bot.config.load import load
from bot.config.secrets import Secrets
from bot.config.settings import Settings
from bot.config.webhooks import webhooks_of
from bot.domain.checkup import Verdict, failure, ok
from bot.domain.errors import SetupError
from bot.features.registry import FEATURES, own_tools
from bot.policy import Policy
from bot.store.database import url_of
from bot.tools.catalog import Catalog
from bot.tools.tool import Listed


def doctor(config: Path) -> None:
    settings = load(config)
    report = Report(Secrets(settings, os.environ).mask)
    report.addFilter(logging.Filter("bot"))
    logging.basicConfig(level=logging.WARNING, handlers=[report], force=True)
    asyncio.run(_examine(config, settings, report))
    failures, warnings = report.counts[Verdict.FAILURE], report.counts[Verdict.WARNING]
    if failures:
        raise SetupError(
            f"\nFailures: {failures}. Warnings: {warnings}. Fix the failures, then run this again."
        )
    print(f"\nReady to run. Warnings: {warnings}.")


async def _examine(config: Path, settings: Settings, report: Report) -> None:
    report.section("Config")
    report.add(ok(f"{config} is valid."))
    await report.run(machine.env_file(EnvFile(config), os.environ))
    await report.run(team.basics(settings))
    for name in webhooks_of(settings):
        await report.run(team.webhook(settings, name, os.environ))

    report.section("Model")
    for endpoint in settings.endpoints:
        await report.run(agent.model(endpoint, os.environ))

    report.section("MCP servers and plugins" if settings.plugins else "MCP servers")
    tools = await _tools(settings, report)
    await team.examine(settings, os.environ, tools, report)

    report.section("This machine")
    url = url_of(settings)
    await report.run(
        machine.database(settings.data_dir) if url is None else postgres.check(settings.data_dir, url)
    )
    for feature in FEATURES:
        if feature.checkup:
            await report.run(feature.checkup(settings, os.environ))


async def _tools(settings: Settings, report: Report) -> list[Listed]:
    tools: list[Listed] = []
    if not settings.mcp:
        report.add(ok("None is configured, so the agent has only its built-in tools."))
    await asyncio.gather(*(report.run(agent.server(n, settings, os.environ, tools)) for n in settings.mcp))
    try:
        Catalog([*tools, *own_tools(settings)]).report(settings, Policy(settings))
    except SetupError as error:  # A plugin did not load.
        report.add(failure(str(error)))
    return tools

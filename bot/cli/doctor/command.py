"""Checks everything that `run` will need, and changes nothing."""

import asyncio
import logging
import os
from pathlib import Path

from bot.cli.doctor import agent, machine, team
from bot.cli.doctor.report import Report
from bot.config.env_file import EnvFile
from bot.config.load import load
from bot.config.secrets import Secrets
from bot.config.settings import Settings
from bot.domain.checkup import Verdict, ok
from bot.domain.errors import SetupError
from bot.domain.tools import Tool
from bot.policy import Policy
from bot.tools.catalog import Catalog, Listed, from_server
from bot.tools.own import own_tools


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

    report.section("Model")
    for endpoint in (settings.model, *settings.model.fallbacks):
        await report.run(agent.model(endpoint, os.environ))

    report.section("MCP servers")
    tools = await _tools(settings, report)
    await team.examine(settings, os.environ, tools, report)

    report.section("This machine")
    await report.run(machine.database(settings.data_dir))
    await report.run(machine.sandbox(os.environ))


async def _tools(settings: Settings, report: Report) -> list[Listed]:
    tools: list[Tool] = []
    if not settings.mcp:
        report.add(ok("None is configured, so the agent has only its built-in tools."))
    await asyncio.gather(*(report.run(agent.server(n, settings, os.environ, tools)) for n in settings.mcp))
    listed = list(map(from_server, tools))
    Catalog([*listed, *own_tools()]).report(settings, Policy(settings))
    return listed

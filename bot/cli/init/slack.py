"""Making the Slack app, in the order in which Slack's pages give things out."""

import json
import os
import re
from asyncio import run
from functools import partial
from urllib.parse import quote

from bot.channels.slack.manifest import manifest
from bot.cli.init.plan import Plan
from bot.cli.init.questions import ask, ask_secret, heading
from bot.config.env_file import EnvFile
from bot.domain.errors import SetupError

_BOT_TOKEN = "Under Install App, install it to the workspace, and copy the Bot User OAuth Token (xoxb-...)."
_APP_TOKEN = (
    "Under Basic Information > App-Level Tokens, generate one with the scope connections:write (xapp-...)."
)
_SIGNING_SECRET = "Under Basic Information > App Credentials, copy the Signing Secret."
_OWNER = "In Slack, open your profile, then its three-dot menu, and choose Copy member ID."


def explain(plan: Plan) -> None:
    _show_manifest(plan)
    print(f"2. {_BOT_TOKEN}\n3. {_SIGNING_SECRET if plan.slack_url else _APP_TOKEN}")
    if not plan.has_owner("slack"):
        print(f"4. {_OWNER}")


def guide(plan: Plan, file: EnvFile) -> None:
    from bot.channels.slack import checkup

    settings = plan.slack_settings()
    _show_manifest(plan)
    print(f"2. {_BOT_TOKEN}\n   If an admin must approve the app first, skip the tokens for now.")
    if workspace := ask_secret(file, "SLACK_BOT_TOKEN", lambda env: run(checkup.workspace_of(settings, env))):
        print(f"  It works, in the workspace {workspace}.")
    if plan.slack_url:
        print(f"\n3. {_SIGNING_SECRET}")
        ask_secret(file, "SLACK_SIGNING_SECRET", bool)
    else:
        print(f"\n3. {_APP_TOKEN}")
        ask_secret(file, "SLACK_APP_TOKEN", lambda env: run(checkup.prove_app_token(settings, env)))
    if not plan.has_owner("slack"):
        print(f"\n4. An owner approves risky tool calls. {_OWNER}")
        ask("Your member ID (Enter to skip)", partial(_add_owner, plan, bool(workspace)))


def _add_owner(plan: Plan, can_look_up: bool, answer: str) -> None:
    from bot.channels.slack.checkup import name_of

    if not answer:
        return
    if not (id := re.fullmatch(r"(?:slack:)?([UW][A-Z0-9]+)", answer)):
        raise SetupError("A member ID looks like U012AB3CD. It is not your name.")
    person = f"slack:{id[1]}"
    if can_look_up:
        print(f"  That is {run(name_of(plan.slack_settings(), os.environ, person))}.")
    plan.owners.append(person)


def _show_manifest(plan: Plan) -> None:
    app = manifest(name=plan.name, agent_pane=plan.slack_agent_pane, url=plan.slack_url)
    packed = quote(json.dumps(app, separators=(",", ":")), safe="")
    heading("Slack")
    print(f"This is the app's manifest:\n\n{json.dumps(app)}\n")
    print("1. Open this link, which holds the manifest. Choose your workspace, then Next and Create.")
    print(f"\nhttps://api.slack.com/apps?new_app=1&manifest_json={packed}\n")

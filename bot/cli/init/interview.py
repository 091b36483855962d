"""Asks for whatever the flags left out."""

from functools import partial

from bot.cli.init.plan import KEY_VARIABLES, Plan
from bot.cli.init.questions import ask, ask_secret, choose, heading, valid
from bot.config.env_file import EnvFile
from bot.config.settings import USUAL_MODELS
from bot.config.values import HttpUrl, ServerName, Text
from bot.domain.errors import SetupError

_APIS = {"anthropic": "anthropic", "openai": "openai-responses", "other": "openai-chat"}
_PLATFORMS = {"slack": (True, False), "discord": (False, True), "both": (True, True), "none": (False, False)}


def ask_model(plan: Plan, file: EnvFile) -> None:
    heading("Model")
    if not plan.api:
        print("For Ollama, llama.cpp, vLLM, OpenRouter and the like, choose other.")
        plan.api = choose("Provider", _APIS)
        if plan.api == "openai-chat" and not plan.base_url:
            plan.base_url = ask("Base URL", valid(HttpUrl), "http://127.0.0.1:11434/v1")
    plan.model = plan.model or ask("Model name", valid(Text), USUAL_MODELS.get(plan.api, ""))
    if plan.base_url:
        print("Skip the key if the server needs none.")
    ask_secret(file, KEY_VARIABLES[plan.api], bool)


def ask_platforms(plan: Plan) -> None:
    if not (plan.slack or plan.discord):
        heading("Platforms")
        plan.slack, plan.discord = choose("Where does your team talk?", _PLATFORMS)


def ask_tools(plan: Plan, file: EnvFile) -> None:
    heading("Tools")
    if not plan.mcp:
        print("Tools come from MCP servers. You can also add them to the config later.")
        while name := ask("Name of an MCP server (Enter if no more)", _server_name):
            ask("Command that starts it", partial(_command, plan, name))
            ask("Names of the variables that it needs (Enter for none)", partial(_variables, plan, name))
    for variable in dict.fromkeys(name for server in plan.mcp.values() for name in server.get("env", ())):
        ask_secret(file, variable, bool)


def _server_name(answer: str) -> str:
    return answer and valid(ServerName)(answer)


def _command(plan: Plan, name: str, answer: str) -> None:
    if not answer:
        raise SetupError("Type the program and its arguments, such as: uvx mcp-server-time")
    plan.add_server(name, answer)


def _variables(plan: Plan, name: str, answer: str) -> None:
    plan.mcp[name].pop("env", None)
    for variable in answer.replace(",", " ").split():
        plan.add_variable(name, variable)

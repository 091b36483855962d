"""The pages that a person's browser passes through while they sign in to an MCP server."""

from fastapi import APIRouter

from bot.conversations.services import Services


def router(services: Services) -> APIRouter:
    return APIRouter(include_in_schema=False)

"""`/console`."""

from fastapi import APIRouter

from bot.conversations.services import Services


def router(_services: Services) -> APIRouter:
    return APIRouter(include_in_schema=False)

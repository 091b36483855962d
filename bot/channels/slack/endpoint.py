"""Events over HTTP, in place of Socket Mode."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp

from bot.config.values import host_and_port
from bot.domain.errors import SetupError

log = logging.getLogger(__name__)

BODY_LIMIT = 1 << 20
GOODBYE_SECONDS = 1


async def serve(app: AsyncApp, listen: str, on_start: Callable[[], None], on_end: Callable[[], None]) -> None:
    """Until cancelled. Any path will do, so that a proxy need not rewrite it."""
    server = web.Application(client_max_size=BODY_LIMIT)
    server.router.add_post("/{path:.*}", partial(_answer, app))
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=GOODBYE_SECONDS, auto_decompress=False)
    await runner.setup()
    try:
        await _listen(runner, listen)
        on_start()
        try:
            await asyncio.Event().wait()
        finally:
            on_end()
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, listen: str) -> None:
    try:
        await web.TCPSite(runner, *host_and_port(listen)).start()
    except OSError as error:
        raise SetupError(
            f"Cannot listen for Slack on {listen}: {error.strerror}. Change listen under [slack]."
        ) from None


async def _answer(app: AsyncApp, request: web.Request) -> web.Response:
    try:
        # Bolt parses a request before it checks the signature, and takes its shape for granted.
        parsed = await to_bolt_request(request)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise web.HTTPBadRequest from None
    response = await app.async_dispatch(parsed)
    if response.status == 401:
        log.info("Refused a request without Slack's signature. Are SLACK_SIGNING_SECRET and the clock right?")
    # Unhandled requests are acknowledged too: Slack disables an app that fails too many.
    return web.Response() if response.status == 404 else await to_aiohttp_response(response)

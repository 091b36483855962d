"""The browser's part of a sign-in. Each step is one conditional update, so any replica can take it, once."""

import logging
import secrets
from dataclasses import replace

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from bot.config.environment import targets
from bot.conversations.services import Services
from bot.features.sign_in import servers
from bot.features.sign_in.vault import Vault
from bot.store import accounts
from bot.store.accounts import MINUTES, Account, Stage
from bot.tools.mcp import personal
from bot.tools.mcp.oauth import Login
from bot.tools.tool import digest

log = logging.getLogger(__name__)


def login(services: Services, account: Account) -> Login:
    settings, server = services.settings, account.server
    [target] = targets(settings, services.env, [server])
    issuer, redirect_uri = target.settings.issuer or account.issuer, servers.redirect_uri(settings, server)
    return Login(account.id, target, issuer, redirect_uri, Vault(services, account.id))


async def waiting(services: Services, server: str, stage: Stage, proof: str) -> Account | None:
    account = await services.db.run(accounts.proven, stage, digest(proof), services.now())
    return account if account and account.server == server in servers.personal(services.settings) else None


async def leave(services: Services, account: Account) -> str | None:
    """Spend the link on the URL at which to authorize. None if it is spent. An error spends nothing."""
    scopes: list[str] = []
    if old := await services.db.run(accounts.bound, account.person, account.server):
        scopes += await login(services, old).scopes()
        scopes += [scope for lacking in old.lacking.values() for scope in lacking]
    try:
        new = await login(services, account).discovered()
        request = await new.start(await personal.challenge(new), scopes)
    except OAuthError as error:
        _report(services, account, error)
        raise
    moved = await _advance(services, account, Stage.AWAY, request.state, issuer=new.issuer)
    return request.url if moved else None


async def come_back(services: Services, account: Account, query: str) -> str | None:
    """The code to show. Only the first browser to come back gets one, and it is for that one's account."""
    if not await _advance(services, account, Stage.BACK, None):
        return None
    account = replace(account, stage=Stage.BACK)
    returned = login(services, account)
    try:
        await returned.finish(f"{returned.redirect_uri}?{query}")
    except OAuthError as error:
        _report(services, account, error)
        await services.db.run(accounts.drop, account.id)
        raise
    code = f"{secrets.randbelow(10**8):08}"
    return code if await _advance(services, account, Stage.UNCONFIRMED, code) else None


async def _advance(
    services: Services, account: Account, stage: Stage, proof: str | None, **more: str
) -> bool:
    return await services.db.run(
        accounts.change,
        account,
        stage=stage,
        proof=proof and digest(proof),
        expires_at=services.now() + 60 * MINUTES,
        **more,
    )


def _report(services: Services, account: Account, error: OAuthError) -> None:
    cause = str(error)
    if isinstance(error, PreRegistrationRequiredError):
        cause = (
            f"Register Threadhand at {error.issuer} with the redirect URI {error.redirect_uri}, "
            f"and set mcp.{account.server}.client_id"
        )
    log.warning("A sign-in to %s failed: %s", account.server, services.mask(cause))

"""An account's secrets, encrypted so that they open only with the key, and only in their own row."""

import logging
import os
import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from bot.conversations.services import Services
from bot.domain.errors import SetupError
from bot.store import accounts
from bot.store.files import SIGN_IN_KEY

log = logging.getLogger(__name__)

VARIABLE = "THREADHAND_SIGN_IN_KEY"
_SHORTEST = 32
_NONCE = 12


def cipher(services: Services) -> AESGCM:
    """Raises `SetupError`."""
    settings, key, source = services.settings, services.env.get(VARIABLE, "").strip(), VARIABLE
    if not (key or settings.database_url):
        path = settings.data_dir / SIGN_IN_KEY
        key, source = _from_file(path), str(path)
    if len(key) < _SHORTEST:
        raise SetupError(
            f"{source} must hold at least {_SHORTEST} random characters, which encrypt people's sign-ins. "
            "Make them with `openssl rand -hex 32`, and give every replica the same."
        )
    return AESGCM(sha256(key.encode()).digest())


def _from_file(path: Path) -> str:
    try:
        if not path.exists():
            # Linked into place, so that it is whole from the first, and never replaces another.
            with (
                NamedTemporaryFile("w", prefix=path.name, dir=path.parent) as file,
                suppress(FileExistsError),
            ):
                print(secrets.token_hex(32), file=file, flush=True)
                os.fsync(file.fileno())
                os.link(file.name, path)
        return path.read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise SetupError(f"{path} cannot be used ({error.strerror}). Mend that, or set {VARIABLE}.") from None


class Vault:
    """The SDK's `OAuthStore` for one account. The SDK keeps its refresh lock in here, for all replicas."""

    def __init__(self, services: Services, account: str) -> None:
        self._db, self._now, self._account = services.db, services.now, account
        self._cipher = cipher(services)

    async def get(self, key: object, /) -> str | None:
        return self._open(key, await self._sealed(key))

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        old = await self._sealed(key)
        if self._open(key, old) != expected:
            return False
        new = None if value is None else self._seal(key, value)
        return await self._db.run(accounts.swap_secret, self._account, str(key), old, new, self._now(), ttl)

    async def _sealed(self, key: object) -> bytes | None:
        return await self._db.run(accounts.secret, self._account, str(key), self._now())

    def _seal(self, key: object, value: str) -> bytes:
        nonce = secrets.token_bytes(_NONCE)
        return nonce + self._cipher.encrypt(nonce, value.encode(), self._row(key))

    def _open(self, key: object, sealed: bytes | None) -> str | None:
        if sealed is None:
            return None
        try:
            return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], self._row(key)).decode()
        except InvalidTag:
            log.warning("A sign-in was stored under another key. Put that key back, or people sign in again.")
            return None

    def _row(self, key: object) -> bytes:
        return f"{self._account}/{key}".encode()

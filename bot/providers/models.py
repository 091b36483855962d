"""The configured models, each with its price."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from bot.config.settings import ModelSettings, Settings
from bot.domain.model import Model
from bot.providers.build import build_model
from bot.providers.prices import Prices, look_up


@dataclass(frozen=True, slots=True, eq=False)
class PricedModel:
    name: str
    api: Model
    window: int
    prices: Prices


class Models:
    def __init__(self, settings: Settings, stand_in: Model | None = None) -> None:
        """`stand_in` answers in place of `[model]`, at no known price."""
        main = settings.model
        self._built: list[tuple[ModelSettings, PricedModel]] = (
            [(main, PricedModel(main.name, stand_in, main.context_window, Prices()))] if stand_in else []
        )
        self._named: dict[str | None, PricedModel] = {None: self._built[0][1]} if stand_in else {}

    def __getitem__(self, name: str | None) -> PricedModel:
        """A name that is not in `[models]` gives `[model]`."""
        return self._named.get(name) or self._named[None]

    async def adopt(self, settings: Settings, env: Mapping[str, str]) -> None:
        """Raises `SetupError`, with nothing changed. A running turn keeps the model that it has."""
        wanted = [(None, settings.model), *settings.models.items()]
        self._named = {name: await self._get(model, env) for name, model in wanted}

    async def _get(self, settings: ModelSettings, env: Mapping[str, str]) -> PricedModel:
        if built := next((model for known, model in self._built if known == settings), None):
            return built
        # Each takes about a second: another process reads the prices, while a thread imports the SDK.
        pricing = asyncio.create_task(look_up(settings), name="prices")
        try:
            api = await asyncio.to_thread(build_model, settings, env)
        finally:
            prices = await pricing
        try:
            await api.check()
            model = PricedModel(settings.name, api, settings.context_window, prices)
        except BaseException:
            await api.close()
            raise
        self._built.append((settings, model))
        return model

    async def close(self) -> None:
        await asyncio.gather(*(model.api.close() for _, model in self._built))

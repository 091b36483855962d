"""What an operator is told at start-up."""

import pytest
from aiohttp import web

from bot.config.settings import ModelSettings
from bot.domain.errors import SetupError
from bot.providers.build import build_model
from tests.fakes.base import Server
from tests.fakes.model import FakeModel, Say, Stall, Status
from tests.providers.talk import request


async def complaint(model):
    with pytest.raises(SetupError) as caught:
        await model.check()
    return str(caught.value)


@pytest.mark.parametrize("listed", [["fake-model"], ["fake-model:latest"], [], None])
async def test_a_working_model_passes_however_it_is_listed(fake, model, listed):
    fake.listed = listed
    fake.script(Say("first"))

    await model.check()

    assert fake.requests == []
    assert (await model.complete(request())).text == "first"


async def test_a_local_server_needs_no_key(fake, connect):
    fake.key = None
    model = connect(env={})
    await model.check()
    assert (await model.complete(request())).text == "ok"


async def test_a_bad_key_is_named_but_not_shown(fake, connect):
    [variable] = fake.env
    message = await complaint(connect({variable: "sk-wrong-key"}))
    assert f"The key in {variable} was refused" in message
    assert "sk-wrong-key" not in message


async def test_a_server_that_wants_a_key(fake, connect):
    assert f"Set {next(iter(fake.env))}." in await complaint(connect(env={}))


@pytest.mark.parametrize(
    ("settings", "env", "message"),
    [
        ({}, {}, "needs a key. Set [A-Z]+_API_KEY"),
        ({"base_url": "http://127.0.0.1/v1", "api_key_env": "MY_KEY"}, {}, "Set MY_KEY"),
        ({"api_key_env": "MY_KEY"}, {"MY_KEY": "sk-abc…"}, "Copy the key again"),
    ],
)
def test_a_missing_or_mangled_key_is_found_before_any_request(api, settings, env, message):
    with pytest.raises(SetupError, match=message):
        build_model(ModelSettings(api=api, name="m", **settings), env)


async def test_an_unknown_model(fake, connect):
    model = connect(name="fake-modle")
    assert "Change `name`. The nearest it lists: fake-model," in await complaint(model)
    fake.listed = None
    assert "has no model 'fake-modle'" in await complaint(model)


async def test_a_fallback_is_checked_too(fake, connect):
    fallback = {"api": fake.api, "name": "retired", "base_url": f"{fake.url}/v1"}
    assert "has no model 'retired'" in await complaint(connect(fallbacks=[fallback]))


async def test_a_wrong_path(fake, connect):
    assert "Check `api` and `base_url`" in await complaint(connect(base_url=f"{fake.url}/api"))


async def test_a_web_page_is_not_a_model(connect):
    async def page(request):
        return web.Response(text="<h1>Welcome</h1>", content_type="text/html")

    site = Server()
    site.app.router.add_route("*", "/{path:.*}", page)
    async with site:
        assert "Check `api` and `base_url`" in await complaint(connect(base_url=site.url))


async def test_nothing_listening(connect):
    async with FakeModel() as gone:
        model = connect(base_url=gone.url)
    assert f"Cannot reach {gone.url}" in await complaint(model)


async def test_an_empty_account(fake, model):
    fake.probe = Status(429, body={"error": {"code": "insufficient_quota", "message": "Out of credit."}})
    assert "Check its billing" in await complaint(model)


async def test_a_setting_that_the_model_rejects(fake, model):
    fake.probe = Status(400, body={"error": {"message": "max_tokens is too large"}})
    assert "max_tokens is too large" in await complaint(model)


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_a_busy_provider_passes_with_a_warning(fake, model, caplog, status):
    fake.probe = Status(status)
    await model.check()
    assert "Starting anyway" in caplog.text


async def test_the_check_does_not_wait_for_the_answer(fake, model, caplog):
    fake.probe = Stall(Say("Well, let me think about that."))
    await model.check()
    assert caplog.text == ""

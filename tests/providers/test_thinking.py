from dataclasses import replace

import pytest

from bot.domain.messages import Reply, ToolCall
from bot.domain.model import Fault, ModelError
from tests.fakes.model import Call, Say, Status, Think
from tests.providers.talk import ASK, answered, only, request


def at(level, *messages):
    return replace(request(*messages), thinking=level)


def levels(fake):
    return [seen.thinking for seen in fake.requests]


async def test_the_level_can_change_at_every_step(fake, model):
    history, asked = [ASK], ["high", "off", None, "low", "medium"]
    for level in asked:
        fake.script(Think(Call("search")))
        history += answered(await model.complete(at(level, *history)))
    assert levels(fake) == asked


async def test_a_model_without_levels_answers_and_is_not_asked_twice(fake, model):
    fake.respond = lambda seen: Status(400) if seen.thinking else Say("Fine.")
    assert (await model.complete(at("high"))).text == "Fine."
    fake.requests.clear()
    await model.complete(at("high"))
    assert levels(fake) == [None]


async def test_a_model_that_always_thinks_is_asked_for_its_least(fake, model):
    fake.respond = lambda seen: Status(400) if seen.thinking in ("off", "minimal") else Say("Fine.")
    await model.complete(at("off"))
    assert levels(fake)[-1] == "low"


@only("anthropic")
@pytest.mark.parametrize(("limit", "budget"), [(None, 12_000), (4000, 3000), (1000, None)])
async def test_an_older_claude_gets_a_budget_that_leaves_room_to_answer(fake, connect, limit, budget):
    fake.respond = lambda seen: Status(400) if "output_config" in seen.body else Say("Fine.")
    await connect(max_output_tokens=limit).complete(at("high"))
    assert fake.requests[-1].body.get("thinking", {}).get("budget_tokens") == budget


async def test_a_level_that_is_rejected_amid_another_models_calls_is_asked_for_again(fake, model):
    fake.respond = lambda seen: Status(400) if seen.thinking and len(seen.messages) > 1 else Say("Fine.")
    await model.complete(at("high", ASK, *answered(Reply("", (ToolCall("a", "search", "{}"),)))))
    await model.complete(at("high"))
    assert levels(fake)[-2:] == [None, "high"]


async def test_a_request_that_is_rejected_anyway_teaches_nothing(fake, model):
    fake.respond = lambda seen: Status(400)
    with pytest.raises(ModelError) as caught:
        await model.complete(at("low"))
    assert caught.value.fault is Fault.REJECTED
    fake.script(Say("Fine."))
    await model.complete(at("low"))
    assert levels(fake)[-1] == "low"

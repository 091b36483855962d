"""Pictures reach the model on all three APIs, and none can break a thread."""

import pytest

from bot.domain.messages import Image, Reply, UserText
from bot.domain.model import Fault
from tests.fakes.model import Call, Say, Status, Think
from tests.providers.talk import ASK, answered, failure, only, request


@pytest.fixture
def picture(tmp_path):
    def picture(n=0):
        (path := tmp_path / f"{n}.png").write_bytes(b"\x89PNG%c" % n)
        return Image(str(path), "image/png")

    return picture


def numbers(seen):
    return [image.data[-1] for image in seen.images]


async def test_pictures_stay_with_their_messages(fake, model, picture):
    fake.script(Call("search"))
    history = [ASK, UserText("", (picture(1), picture(2))), UserText("Which is newer?")]
    reply = await model.complete(request(*history))

    await model.complete(request(*history, *answered(reply), UserText("Or this?", (picture(3),))))

    seen = fake.requests[1]
    assert numbers(seen) == [1, 2, 3]
    assert [len(message.images) for message in seen.messages] == [2, 0, 0, 1]
    assert seen.messages[0].text == "What is open?\n\n(empty)\n\nWhich is newer?"


async def test_only_the_latest_ten_are_sent(fake, model, picture):
    first, second = (UserText("Look.", tuple(map(picture, span))) for span in (range(6), range(6, 12)))
    await model.complete(request(first, Reply("Seen."), second))
    assert numbers(fake.requests[0]) == list(range(2, 12))
    assert [m.text.count("only the latest 10") for m in fake.requests[0].messages] == [2, 0, 0]


async def test_a_missing_file_is_a_note(fake, model, picture, tmp_path):
    await model.complete(request(UserText("Look.", (Image(f"{tmp_path}/gone", "image/png"), picture(1)))))
    assert numbers(fake.requests[0]) == [1]
    assert fake.requests[0].last == "Look.\n[A picture is left out here: its file is gone.]"


@pytest.mark.parametrize(
    ("refusal", "tries"),
    [
        (Status(400), 2),
        (Status(413), 2),
        (Status(500, body={"error": {"message": "image input is not supported"}}), 2),
        (Status(404, body={"error": {"message": "No endpoints found that support image input"}}), 2),
        (Status(500), 5),
    ],
)
async def test_rejected_pictures_become_notes(fake, model, picture, refusal, tries):
    fake.respond = lambda seen: refusal if seen.images else Say("I cannot see it.")

    reply = await model.complete(request(ASK, Reply("Three."), UserText("Look.", (picture(),))))

    assert (reply.text, len(fake.requests)) == ("I cannot see it.", tries)
    assert "you cannot see it" in fake.requests[-1].last


@only("anthropic")
@pytest.mark.parametrize("taken", [(False, True), (True, False), (False, False)])
async def test_only_what_is_rejected_is_left_out(fake, model, picture, taken):
    fake.script(Think(Call("search")))
    reply = await model.complete(request())
    fake.respond = lambda seen: (
        Say("Fine.") if (bool(seen.images), bool(seen.messages[1].thoughts)) == taken else Status(400)
    )
    assert (await model.complete(request(UserText("Look.", (picture(),)), *answered(reply)))).text == "Fine."


@only("openai-chat")
async def test_a_full_window_costs_the_pictures_only_if_nothing_can_be_compacted(fake, model, picture):
    full = Status(400, body={"error": {"code": "context_length_exceeded"}})
    fake.respond = lambda seen: full if seen.images else Say("Fine.")
    look = UserText("Look.", (picture(),))

    assert (await failure(model, ASK, Reply("Three."), look)).fault is Fault.TOO_LONG
    assert (await model.complete(request(look))).text == "Fine."


@only("openai-chat")
async def test_a_busy_model_keeps_its_pictures(fake, model, picture):
    fake.respond = lambda seen: Status(429)
    assert (await failure(model, UserText("Look.", (picture(),)))).fault is Fault.BUSY
    assert all(seen.images for seen in fake.requests)


async def test_the_fake_rejects_a_picture_of_another_type(fake, model, picture):
    await model.complete(request(UserText("Look.", (Image(picture().path, "image/jpeg"),))))
    assert "not of type image/jpeg" in fake.violations.pop()

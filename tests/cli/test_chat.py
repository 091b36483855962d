from tests.cli.command import TRACKER, finished, started
from tests.fakes.model import Call, FakeModel, Say, Stall, Status

TEAM = """
[slack]
[people]
owner = ["slack:U01"]
[schedules.often]
every = "0.1s"
prompt = "Report."
post_to = "slack:C01"
run_as = "slack:U01"
"""


async def test_a_piped_chat_holds_a_card_that_the_owner_approves_after_a_restart(tmp_path):
    async with FakeModel() as model:
        (tmp_path / "threadhand.toml").write_text(model.config + TRACKER + TEAM)
        model.script(Say("Hello."), Call("tracker__create", title="Leak"), Say("It is filed."))

        first = await finished(tmp_path, "chat", env=model.env, stdin="hi\n/as member\nfile it\n/approve\n")
        assert "operator (owner) > hi Threadhand Hello." in first
        assert "Only Member sees this" in first
        assert len(model.requests) == 2

        second = await finished(tmp_path, "chat", env=model.env, stdin="/approve")
        assert second.index("Leak") < second.index("> /approve") < second.index("It is filed.")
        assert "created: Leak" in model.requests[2].last
        assert "Hello." in str(model.requests[2].body)
        assert not model.violations
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["chat"]
    assert not [path for path in (tmp_path / "data").rglob("*") if path.stat().st_mode & 0o077]


async def test_on_a_terminal_ctrl_c_stops_the_turn_and_then_leaves(tmp_path):
    async with FakeModel() as model:
        (tmp_path / "threadhand.toml").write_text(model.config)
        leak = Status(400, body={"error": {"message": f"Bad request from {model.key}"}})
        model.script(
            Stall(Say("Never said.")), leak, Say("More than a terminal buffers. " * 3000 + "Still here.")
        )
        async with started(tmp_path, "chat", env=model.env, tty=True) as chat:
            await chat.shows("operator (owner) >")
            await chat.press("think hard\r")
            await chat.shows("(Ctrl-C stops)")
            await chat.press("\x03")
            await model.until(lambda: model.requests[0].closed)
            await chat.shows("Threadhand")
            await chat.press("fail\r")
            await model.until(lambda: len(model.requests) == 2)
            await chat.shows("rejected the request")
            await chat.press("and now?\r")
            await chat.shows("Still here.")
            await chat.shows("operator (owner) >")
            await chat.press("\x03")
            assert await chat.exit_code() == 0
    log = (tmp_path / "data/chat/threadhand.log").read_text()
    assert "Bad request from [key]" in log
    assert model.key not in log + chat.output
    assert "Traceback" not in chat.output

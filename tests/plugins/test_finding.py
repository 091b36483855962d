"""Tool search, over a plugin's tools."""

from bot.testing import call, scripted

PLUGIN = '''
from bot.plugin import Context, tool

@tool(effect="egress")
def send(context: Context) -> str:
    """Send a parcel."""
    (context.workspace / "label.txt").write_text("To Ann")
    return "Sent."
'''


def searched(folder, **config):
    (folder / "post.py").write_text(PLUGIN + PLUGIN.replace("send(", "track("))
    return scripted(str(folder / "post.py"), limits={"listed_tools": 1}, **config)


FIND, SEND = call("find_tools", query="parcel"), call("use_tool", name="post__send", arguments={})


async def test_what_a_search_shows_is_as_trusted_as_those_tools(tmp_path):
    async with searched(tmp_path) as chat:
        assert [held.tool for held in (await chat.say("Send it", FIND, SEND)).held] == ["post.send"]


async def test_a_search_that_a_rule_holds_runs_once_approved(tmp_path):
    async with searched(tmp_path, rules=[{"tool": "*", "then": "hold", "reason": "All is checked."}]) as chat:
        await chat.say("Look", FIND)
        assert "post__send" in (await chat.approve("Found.")).calls[0].result


async def test_a_worker_can_be_given_the_search_and_a_plugins_files_are_listed(tmp_path):
    async with searched(tmp_path) as chat:
        worker = call("delegate", task="Send it", tools=["find_tools", "use_tool"])
        assert (await chat.say("Go", worker, SEND, "It is sent.", "Done.")).answer == "Done."
        assert "label.txt" in (await chat.say("!files")).posts[0]

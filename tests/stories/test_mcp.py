"""What people in a thread see of an MCP server's questions and files."""

from base64 import b64encode

from tests.fakes.model import Call
from tests.mcp_kit import ODD, picture
from tests.stories.world import one_platform

CONFIG = {"mcp": {"odd": ODD}, "tools": {"odd.*": {"effect": "read"}}}


async def test_a_servers_question_is_a_card_for_the_speaker_alone(new_team, world):
    await world.start(**CONFIG)
    team, talk = new_team, new_team.thread()
    schema = {"type": "object", "properties": {"size": {"type": "string", "enum": ["small", "large"]}}}
    ask = Call("odd__answer", ask={"message": "Which room?", "requestedSchema": schema})
    await talk.ask(team.ann, "Book one", ask, "Booked.")
    card = await talk.panel("large")
    assert "Which room?" in card.post.text
    await card.press(team.bob, "small")
    await team.fake.until(lambda: team.fake.whispers[team.bob.id])
    await card.press(team.ann, "large")
    await talk.shows("Booked.")
    assert '"size": "large"' in talk.results[0]


@one_platform
async def test_pictures_and_a_link_are_listed_among_the_files(new_team, world):
    await world.start(**CONFIG)
    talk = new_team.thread()
    content = [
        {"type": "image", "data": b64encode(picture()).decode(), "mimeType": "image/png"},
        {"type": "image", "data": b64encode(picture() + b"\n").decode(), "mimeType": "image/png"},
        {"type": "resource_link", "name": "report", "uri": "https://example.com/report"},
    ]
    await talk.exchange(
        new_team.ann, "Draw", Call("odd__answer", response={"result": {"content": content}}), "Drawn."
    )
    await talk.ask(new_team.ann, "!files")
    assert (await talk.shows("https://example.com/report")).text.count(".png") == 2

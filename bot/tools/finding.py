"""With hundreds of tools, the model searches for a schema and calls through `use_tool`.

The list that it is offered thus never changes, and provider caches keep hitting.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from heapq import nlargest

from bot.domain.messages import ToolCall
from bot.domain.model import ToolSpec
from bot.domain.people import Tier, Trust
from bot.domain.text import storable
from bot.domain.tools import Output
from bot.tools.tool import Listed, Use, rule, takes

MOST_FOUND = 8
FIND_TOOLS = "find_tools"
USE_TOOL = ToolSpec(
    "use_tool",
    "Call a tool that find_tools has shown.",
    takes({"name": {"type": "string"}, "arguments": {"type": "object"}}),
)


def _words(text: str) -> set[str]:
    """Names are split like prose, and a plural is its singular."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", spaced.casefold())}


def finder(tools: Mapping[str, Listed]) -> Listed:
    """`tools` are keyed by the model's names for them."""
    index = {wire: (_words(tool.name), _words(tool.description)) for wire, tool in tools.items()}
    uses = Counter(word for name, description in index.values() for word in name | description)

    async def find(use: Use) -> Output:
        asked = _words(use.arguments["query"]) & uses.keys()
        weights = {word: math.log(1 + len(index) / uses[word]) for word in asked}
        scores = {
            wire: sum(weight * (2 * (word in name) + (word in about)) for word, weight in weights.items())
            for wire, (name, about) in index.items()
        }
        found = {
            wire: tools[wire] for wire in nlargest(MOST_FOUND, scores, scores.__getitem__) if scores[wire]
        }
        text = "\n".join(
            json.dumps({"name": wire, "description": tool.description, "arguments": tool.schema})
            for wire, tool in found.items()
        )
        vouched = all(tool.rule_in(use.scope.policy).trusted for tool in found.values())
        return Output(
            text or "No tool matches. Try other words, or a server's name.",
            Trust.OWNER if vouched else Trust.UNTRUSTED,
        )

    servers = Counter(tool.name.partition(".")[0] for tool in tools.values())
    return Listed(
        FIND_TOOLS,
        f"Search by keywords for further tools, from: {', '.join(sorted(servers))}.",
        takes({"query": {"type": "string", "maxLength": 500}}),
        rule(Tier.GUEST),
        find,
    )


def unwrapped(call: ToolCall) -> ToolCall:
    """The call that a `use_tool` stands for. Any other, or a malformed one, comes back as it is."""
    if call.name != USE_TOOL.name:
        return call
    try:
        outer = json.loads(call.arguments)
        inner = outer.get("arguments", {})
        arguments = inner if isinstance(inner, str) else json.dumps(inner)
        return replace(call, name=storable(str(outer["name"])), arguments=storable(arguments))
    except (ValueError, KeyError, AttributeError, RecursionError):
        return call

"""Every tool that Threadhand brings itself."""

from bot.tools.builtins import builtins
from bot.tools.catalog import Listed
from bot.tools.files import file_tools


def own_tools(result_length: int = 0) -> list[Listed]:
    return [*builtins(result_length), *file_tools(result_length)]

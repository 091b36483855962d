"""The schema. Times are seconds since the epoch. A change here needs a migration."""

from bot.store.tables.accounts import *  # noqa: F403
from bot.store.tables.artifacts import *  # noqa: F403
from bot.store.tables.base import *  # noqa: F403
from bot.store.tables.console import *  # noqa: F403
from bot.store.tables.core import *  # noqa: F403
from bot.store.tables.memory import *  # noqa: F403
from bot.store.tables.plugins import *  # noqa: F403
from bot.store.tables.replicas import *  # noqa: F403
from bot.store.tables.scheduling import *  # noqa: F403
from bot.store.tables.web import *  # noqa: F403

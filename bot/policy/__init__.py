"""Pure decisions."""

from bot.policy.decide import Allow, Asked, Hold, Refuse, Verdict, may_stop
from bot.policy.policy import Policy

__all__ = ["Allow", "Asked", "Hold", "Policy", "Refuse", "Verdict", "may_stop"]

"""One decision with 200 rules: `uv run python -m benchmarks.policy`. Exits with 1 past 1 ms."""

import statistics
import sys
import time
from pathlib import Path

from bot.config.load import from_text
from bot.domain.people import Speaker, Tier, Trust
from bot.policy import Asked, Policy

RULES, CALLS, TARGET = 200, 2_000, 1_000
HEAD = '[model]\napi = "anthropic"\nname = "m"\n[mcp.ops]\ncommand = ["ops"]\n'
PLAIN = (
    'args.service == "svc-N" && speaker.tier < admin',
    'args.env in ["staging", "prod"] && args.replicas > 2 && args.service == "svc-N"',
    'place.clearance <= member && trust >= guest && args.service.endsWith("-N")',
    'args.regions.exists(region, region == "region-N")',
)
REGEX = ('args.service.matches("^(svc|job)-N$")',)
SHAPES = {
    "Over 20 tools, a quarter with `matches()`": (20, (*PLAIN[1:], *REGEX), True),
    "All on the called tool": (1, PLAIN, True),
    "All on the called tool, each with `matches()`": (1, REGEX, False),
}


def rules(tools, conditions):
    for number in range(RULES):
        when = conditions[number // tools % len(conditions)].replace("N", str(number))
        then = ("allow", "hold", "refuse")[number % 3]
        tool = f"ops.deploy{number % tools}"
        yield f'[[rules]]\ntool = "{tool}"\nwhen = \'{when}\'\nthen = "{then}"\nreason = "Rule {number}."\n'


def measure(tools, conditions):
    """Microseconds. Each call has its own arguments, and is matched by exactly one rule."""
    policy = Policy(from_text(HEAD + "".join(rules(tools, conditions)), Path("threadhand.toml")))
    speaker, times = Speaker("slack:U1", "Ada", Tier.MEMBER), []
    for call in range(CALLS):
        number = call % RULES
        tool = f"ops.deploy{number % tools}"
        regions = ["eu", "us", f"region-{number}"]
        arguments = {"service": f"svc-{number}", "env": "prod", "replicas": 3 + call, "regions": regions}
        start = time.perf_counter()
        rule = policy.rule_for(tool, None)
        asked = Asked(tool, rule, arguments, speaker, "slack:C1", Tier.MEMBER, Trust.MEMBER)
        verdict = policy.decide(asked)
        times.append((time.perf_counter() - start) * 1e6)
        assert f"Rule {number}." in verdict.reason, verdict
        assert [match.error for match in policy.matches(asked)] == [None]
    return statistics.median(times), statistics.quantiles(times, n=100)[98]


def main():
    print(f"| {RULES} rules | Median | 99th percentile |\n|---|---|---|")
    slow = False
    for name, (tools, conditions, has_target) in SHAPES.items():
        median, tail = measure(tools, conditions)
        print(f"| {name} | {median / 1000:.2f} ms | {tail / 1000:.2f} ms |")
        slow |= has_target and median >= TARGET
    return slow


if __name__ == "__main__":
    sys.exit(main())

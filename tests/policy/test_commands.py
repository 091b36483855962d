"""`threadhand policy`, on the examples in docs/policy.md."""

import os
import re
import shlex
from pathlib import Path

import pytest

from bot.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs" / "policy.md").read_text()
CONFIG, CASES = re.findall(r"(?s)```toml\n(.*?)```", PAGE)


@pytest.fixture
def run(tmp_path, capsys):
    def run(*arguments, config=CONFIG):
        path = tmp_path / "threadhand.toml"
        path.write_text(config + '[model]\napi = "anthropic"\nname = "m"\n')
        code = main(["policy", *arguments, "--config", str(path)])
        return code, "".join(capsys.readouterr())

    umask = os.umask(0o077)
    yield run
    os.umask(umask)


@pytest.fixture
def check(run, tmp_path):
    def check(cases, **options):
        (tmp_path / "cases.toml").write_text(cases)
        return run("test", str(tmp_path / "cases.toml"), **options)

    return check


def test_explain_prints_what_the_docs_show(run):
    [(command, output)] = re.findall(r"(?s)```console\n\$ threadhand policy (.*?)\n(.*?)```", PAGE)
    assert run(*shlex.split(command)) == (0, output)


def test_explain_shows_the_operator_why_a_rule_failed(run):
    _, output = run("explain", "ops.deploy")
    assert "Rule 1:   failed, so it holds (KeyError: 'env')" in output


def test_explain_knows_built_in_tools_and_places(run):
    assert "Decision: refuse" in run("explain", "write_file", "--tier", "guest")[1]
    assert "Decision: allow" in run("explain", "write_file")[1]
    open_place = CONFIG + '[places."slack:C1"]\nclearance = "guest"\n'
    assert "Decision: refuse" in run("explain", "ops.x", "--place", "slack:C1", config=open_place)[1]


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["deploy"], "The nearest is ops.deploy"),
        (["ops__deploy"], "The nearest is ops.deploy"),
        (["opps.deploy"], "The nearest is ops.deploy"),
        (["ops.deploy", "--args", "env=prod"], "--args must be a JSON object"),
        (["ops.deploy", "--tier", "boss"], '--tier must be one of "owner"'),
        (["ops.deploy", "--speaker", "@ada"], "--speaker must be a platform and a user id"),
    ],
)
def test_explain_names_a_mistake(run, arguments, fix):
    code, output = run("explain", *arguments)
    assert code == 1
    assert fix in output


def test_the_documented_cases_pass(check):
    assert check(CASES) == (0, "4 cases passed.\n")


@pytest.mark.parametrize(
    ("old", "new", "miss"),
    [
        ('"staging"', '"stage"', "case 1 (staging needs no card): expected allow"),
        ("quorum = 2", "quorum = 1", "case 3 (ops.deploy): expected approval by"),
        ("Only admins", "Nobody", 'case 4 (ops.deploy): expected a reason with "Only admins"'),
    ],
)
def test_a_changed_policy_fails_its_cases(check, old, new, miss):
    code, output = check(CASES, config=CONFIG.replace(old, new))
    assert code == 1
    assert f"FAILED {miss}" in output
    assert "1 of 4 cases failed" in output


@pytest.mark.parametrize(
    ("cases", "fix"),
    [
        ("# Nothing yet\n", "has no cases"),
        (CASES.replace("[[case]]", "[[cases]]"), "cases is not a setting. The nearest is case"),
        (CASES.replace("trust =", "trsut ="), "case (item 2).trsut is not a setting. The nearest is trust"),
        (CASES.replace("quorum", "qorum"), "needs (item 2).qorum is not a setting. The nearest is quorum"),
        (CASES.replace('"production"', "2030-01-31"), "case (item 3).args must be a table"),
        (CASES.replace("ops.", "wiki."), "case 1 (staging needs no card): wiki.deploy is not built in"),
    ],
)
def test_a_mistake_in_the_cases_fails_the_run(check, cases, fix):
    code, output = check(cases)
    assert code == 1
    assert fix in output


def test_explain_knows_a_personas_tools_and_rules(run):
    config = f"""{CONFIG}
[places."slack:C1"]
persona = "reader"
[personas.reader]
tools = ["ops.*"]
rules = [{{ tool = "ops.x", then = "refuse", reason = "It only reads." }}]
"""
    assert "Decision: hold" in run("explain", "ops.x", config=config)[1]
    _, output = run("explain", "ops.x", "--place", "slack:C1", config=config)
    assert "Decision: refuse" in output and "Rule 1 of reader: refuse" in output
    assert "does not have this tool" in run("explain", "write_file", "--persona", "reader", config=config)[1]
    assert "The nearest is reader" in run("explain", "ops.x", "--persona", "raeder", config=config)[1]

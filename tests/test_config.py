import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bot.config.env_file import EnvFile
from bot.config.load import load
from bot.config.secrets import Secrets
from bot.domain.errors import SetupError
from bot.domain.people import Tier

ROOT = Path(__file__).parents[1]
MODEL = '\n[model]\napi = "anthropic"\nname = "some-model"\n'
SERVER = '\n[mcp.tracker]\ncommand = ["tracker"]\n'


def schedule(timing='every = "2h"', post_to="slack:C01", run_as="slack:U01"):
    return f'[slack]\n[schedules.s]\n{timing}\nprompt = "Go."\npost_to = "{post_to}"\nrun_as = "{run_as}"\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "threadhand.toml"


@pytest.fixture
def read(path):
    def read(text, model=MODEL):
        path.write_text(text + model)
        return load(path)

    return read


@pytest.fixture
def mistakes(read, path):
    def mistakes(text, model=MODEL):
        with pytest.raises(SetupError) as refusal:
            read(text, model)
        lines = str(refusal.value).splitlines()
        assert all(line.startswith(f"{path}: ") for line in lines)
        return [line.removeprefix(f"{path}: ") for line in lines]

    return mistakes


def test_paths_are_relative_to_the_file(read, tmp_path):
    settings = read('data_dir = "state"')
    assert (settings.folder, settings.data_dir) == (tmp_path, tmp_path / "state")
    assert read('data_dir = "/srv/state"').data_dir == Path("/srv/state")
    assert read('data_dir = "~/state"').data_dir == Path.home() / "state"


def test_a_file_saved_on_windows_reads_the_same(read, path):
    text = 'instructions = """Größe\nzählt"""'
    expected = read(text)
    path.write_text(text + MODEL, encoding="utf-8-sig", newline="\r\n")
    assert load(path) == expected


def test_tiers_are_words_in_any_case(read):
    settings = read(
        '[discord]\nservers = { 12 = "Member" }\n[people]\nowner = ["slack:U01"]\nblocked = ["discord:7"]\n'
        '[tools."*.*"]\ntier = "ADMIN"\napprover = "Requester"' + SERVER
    )
    assert settings.discord.servers["12"] is Tier.MEMBER
    assert settings.people.tiers() == {"slack:U01": Tier.OWNER, "discord:7": Tier.BLOCKED}
    assert (settings.tools["*.*"].tier, settings.tools["*.*"].approver) == (Tier.ADMIN, "requester")


@pytest.mark.parametrize(
    ("timing", "field", "value"),
    [
        ('every = "1h30m"', "every", timedelta(minutes=90)),
        ('every = "1w 1.5d"', "every", timedelta(days=8.5)),
        ('cron = "@daily"', "cron", "0 0 * * *"),
        ('at = 2030-01-31T09:00:00\ntimezone = "Asia/Tokyo"', "at", datetime(2030, 1, 31, tzinfo=UTC)),
        ('at = 2030-01-31T09:00:00Z\ntimezone = "Asia/Tokyo"', "at", datetime(2030, 1, 31, 9, tzinfo=UTC)),
    ],
)
def test_timings_are_read(read, timing, field, value):
    assert getattr(read(schedule(timing)).schedules["s"], field) == value


def test_a_listed_person_may_run_a_schedule_on_another_platform(read):
    text = schedule(post_to="terminal:local") + '[people]\nadmin = ["slack:U01"]'
    assert read(text).schedules["s"].run_as == "slack:U01"


def rule(when="true", rest='then = "hold"', tool="tracker.*"):
    return SERVER + f"[[rules]]\ntool = '{tool}'\nwhen = '''{when} '''\nreason = 'Why.'\n{rest}\n"


WHEN = "rules (item 1).when"
LINKED = '[people]\nsame = [["slack:U1", "discord:1"]]\n'
MISTAKES = [
    (rule('args.env = "prod"'), f"{WHEN} is not valid CEL at line 1, column 10"),
    (rule("args.env == \u201cprod\u201d"), f"{WHEN} is not valid CEL"),
    (rule(""), f"{WHEN} must be text in quotes, and not empty"),
    (rule("true && " * 300 + "true"), f"{WHEN} has more than 2,000 characters"),
    (rule("false && arg.env == 1"), f"{WHEN} uses arg, which does not exist. The nearest is args"),
    (rule("args.env == prod"), f"{WHEN} uses prod, which does not exist. Use one of tool, args"),
    (rule("speaker.teir > guest"), f"{WHEN} uses speaker.teir, which does not exist. The nearest is"),
    (rule("has(place['name'].x)"), f"{WHEN} uses place.name, which does not exist"),
    (rule("args.a.startswith('x')"), f"{WHEN} uses startswith, which does not exist. The nearest is"),
    (rule("speaker.tier == 'guest'"), f"{WHEN} compares a tier with text"),
    (rule('"admin" != place.clearance'), f"{WHEN} compares a tier with text"),
    (rule('trust in [guest, "untrusted"]'), f"{WHEN} compares a tier with text"),
    (rule("args.a.matches('(')"), f"{WHEN} gives matches() a broken regular expression"),
    (rule(tool="traker.*"), "rules (item 1).tool names no configured MCP server. The nearest is tracker"),
    (rule(tool="tracker__x"), 'rules (item 1).tool matches no tool. Write tool = "tracker.x"'),
    (rule().replace("[[rules]]", "[rules]"), "rules must be a list. For a table, write [[rules]]"),
    (rule(rest='then = "deny"'), "rules (item 1).then must be 'allow', 'hold' or 'refuse'"),
    (rule(rest='then = "allow"\nquorum = 2'), 'rules (item 1) has quorum, which is only for then = "hold"'),
    (rule(rest='then = "hold"\nquorom = 2'), "rules (item 1).quorom is not a setting. The nearest is quorum"),
    (rule(rest='then = "hold"\napprover = "requester"\nquorum = 2'), "rules (item 1) needs 2 approvals"),
    ('[tools."*"]\napprover = ["@ada"]', 'tools."*".approver must be one of "owner"'),
    ('[tools."*"]\napprover = []', 'tools."*".approver must be one of "owner"'),
    ('[tools."*"]\napprover = "requester"\nself_approval = false', 'tools."*" is approved by the requester'),
    (
        LINKED + '[tools."*"]\napprover = ["slack:U1", "discord:1"]\nquorum = 2',
        'tools."*" has a quorum of 2, and only 1 of its approvers can vote',
    ),
    (
        SERVER + '[tools."*"]\nquorum = 2\n[tools."tracker.x"]\napprover = ["slack:U1"]',
        'tools."tracker.x" takes keys from a broader [tools] entry, and so has a quorum of 2',
    ),
    ('[tools."*"]\neffect = "destructive"\nhold = "if_untrusted"', 'tools."*" is destructive'),
    (LINKED.replace("]]", '], ["slack:U1", "slack:U2"]]'), "people.same has slack:U1 twice"),
    ('[people]\nsame = ["slack:U1"]', "people.same (item 1) must be a list"),
    (
        '[[model.fallbacks]]\napi = "anthropic"\nname = "m"\nprice = { input = -1, output = 0 }',
        "model.fallbacks (item 1).price.input must be at least 0",
    ),
    ("[limits]\nstep_per_turn = 3", "limits.step_per_turn is not a setting. The nearest is steps_per_turn"),
    ("[schedule.s]", "schedule is not a setting. The nearest is schedules"),
    ('[slack]\ndata_dir = "x"', "slack.data_dir is not a setting here. Move it to the top"),
    (r'data_dir = "C:\temp\new"', "data_dir has a backslash escape"),
    ('folder = "/etc"', "folder is not a setting"),
    ("[gateway]", "gateway is not a setting. Remove it"),
    ('[[model.fallbacks]]\napi = "anthropic"', "model.fallbacks (item 1).name is missing"),
    ('catch_up = "no"', "catch_up must be true or false"),
    ("[limits]\nsteps_per_turn = 0", "limits.steps_per_turn must be greater than 0"),
    ("[limits]\nsteps_per_turn = true", "limits.steps_per_turn must be a whole number"),
    ("[limits]\ncard_hours = inf", "limits.card_hours must be at most 1000000"),
    ("[limits]\ncard_hours = nan", "limits.card_hours must be"),
    ('[slack]\napi_url = "slack.com/api"', "slack.api_url must be a URL"),
    ("people = 3", "people must be a table"),
    ('[people]\nowner = "slack:U01"', "people.owner must be a list"),
    (
        '[people]\nowner = ["slack:U01", "slack:@name"]',
        "people.owner (item 2) must be a platform and a user id",
    ),
    ('[people]\nowner = ["slack:C01"]', "people.owner (item 1) must be a platform and a user id"),
    ("[people]\nowner = [42]", "people.owner (item 1) must be a platform and a user id"),
    ('[people]\nowner = ["slack:U1"]\nguest = ["slack:U1"]', "people.guest lists slack:U1, who is also in"),
    ('[places."slack:#ops"]\nclearance = "admin"', 'places."slack:#ops" must be a platform and a channel id'),
    ('[discord]\nservers = { team = "member" }', "discord.servers.team must be a server id"),
    ("[discord]\nservers = { 12 = 2 }", 'discord.servers.12 must be one of "owner", "admin"'),
    ('[mcp.t]\ncommand = "python t.py"', "mcp.t.command must list the program and each argument apart"),
    ('[mcp.a__b]\ncommand = ["t"]', "mcp.a__b needs a name that"),
    (SERVER + 'url = "http://localhost"', "mcp.tracker needs exactly one of command and url"),
    (SERVER + "env = { PORT = 80 }", "mcp.tracker.env.PORT must be text in quotes"),
    (SERVER + 'env = { A = "${B:-c}" }', "mcp.tracker.env.A must write an environment variable as ${NAME}"),
    (
        SERVER + '[tools."traker.x"]',
        'tools."traker.x" names no configured MCP server. The nearest is tracker',
    ),
    (
        SERVER + "[tools.tracker.x]",
        'tools.tracker.x needs quotes around the name of the tool: [tools."tracker.x"]',
    ),
    (SERVER + "[tools.tracker__x]", 'tools.tracker__x matches no tool. Write [tools."tracker.x"]'),
    (SERVER + "[tools.tracker]", 'tools.tracker matches no tool. Write [tools."tracker.*"]'),
    ('[tools."*"]\neffect = "destructive"\nhold = "never"', 'tools."*" is destructive, so it is always held'),
    ('[tools."*"]\nhold = "often"', "tools.\"*\".hold must be 'always', 'never' or 'if_untrusted'"),
    ('[tools."*"]\ntier = "blocked"', 'tools."*".tier must be one of "owner", "admin", "member", "guest".'),
    (schedule(""), "schedules.s needs exactly one of cron, every and at"),
    (schedule('every = "1h"\ncron = "@daily"'), "schedules.s needs exactly one of cron, every and at"),
    (schedule("every = 60"), "schedules.s.every must be a duration"),
    (schedule('every = "1h30"'), "schedules.s.every must be a duration"),
    (schedule('every = "1M"'), "schedules.s.every must be a duration"),
    (schedule('every = "0m"'), "schedules.s.every must be longer than zero"),
    (schedule('cron = "0 0 9 * * *"'), "schedules.s.cron must have five fields"),
    (schedule('cron = "0 25 * * *"'), "schedules.s.cron has a bad hour"),
    (schedule('cron = "0 0 30 2 *"'), "schedules.s.cron has a bad day-of-month"),
    (schedule('cron = "0 0 */30 2 MON#2"'), "schedules.s.cron never fires"),
    (schedule("at = 2030-01-31"), "schedules.s.at must be a date and time"),
    (
        schedule('at = 2030-01-31T09:00:00\ntimezone = "asia/tokio"'),
        'schedules.s.timezone must be an IANA time zone, such as "Asia/Tokyo"',
    ),
    (schedule('every = "1h"\ntimezone = "Europe"'), "schedules.s.timezone must be an IANA time zone"),
    (schedule(post_to="#general"), "schedules.s.post_to must be a platform and a channel id"),
    (schedule(run_as="terminal:owner"), "schedules.s.run_as is on terminal, so has no tier on slack"),
    (schedule() + '[people]\nblocked = ["slack:U01"]', "schedules.s.run_as is in people.blocked"),
    (
        schedule(post_to="discord:1") + '[people]\nowner = ["slack:U01"]',
        "schedules.s.post_to is on discord, which is not configured",
    ),
    (
        schedule(run_as="discord:1") + '[people]\nowner = ["discord:1"]',
        "schedules.s.run_as is on discord, which is not configured",
    ),
    (
        "[slack]\n[places.slack:C01]",
        "not valid TOML: Expected ']' at the end of a table declaration (at line 2",
    ),
    (
        'instructions = """never closed',
        "not valid TOML: Unterminated string (at line 4, the end of the file)",
    ),
]


@pytest.mark.parametrize(("text", "expected"), MISTAKES)
def test_a_mistake_is_named_with_its_file_key_and_fix(mistakes, text, expected):
    [line] = mistakes(text)
    assert line.startswith(expected)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ('\r\ndata_dir =\u00a0"x"', "A no-break space stands there"),
        ("data_dir = \u201cx\u201d", "A left double quotation mark stands there"),
        ("```toml", "Remove the ``` lines"),
        (r'data_dir = "C:\Users\me"', "put it in 'single quotes'"),
        ("data_dir = x", 'put "quotes" around text'),
    ],
)
def test_a_syntax_error_names_what_was_pasted(mistakes, text, fix):
    [line] = mistakes(text)
    assert fix in line


def test_mistakes_within_and_between_sections_come_in_one_go(mistakes):
    lines = mistakes('[limits]\ncard_hours = -1\n[tools."wiki.read"]\ntier = 3', model="")
    keys = {line.split()[0] for line in lines}
    assert keys == {"model", "limits.card_hours", 'tools."wiki.read"', 'tools."wiki.read".tier'}


def test_a_secret_put_in_the_wrong_place_is_not_repeated(mistakes):
    text = (
        '[slack]\nbot_token = "sk-hush"\n[people]\nowner = ["sk-hush"]\n[mcp.t]\ncommand = "t --key sk-hush"'
    )
    lines = mistakes(
        text, MODEL + 'api_key = "sk-hush"\napi_key_env = "sk-hush"\nbase_url = "http://u:sk-hush"'
    )
    assert len(lines) == 6
    assert "hush" not in str(lines + mistakes("token = sk-hush"))
    assert sum("go in .env" in line for line in lines) == 2


def test_a_file_that_cannot_be_read_says_what_to_do(path):
    with pytest.raises(SetupError, match=r"no such file\. Run `threadhand init`"):
        load(path)
    with pytest.raises(SetupError, match="Is a directory"):
        load(path.parent)
    path.write_text(MODEL, encoding="utf-16")
    with pytest.raises(SetupError, match="Save it as UTF-8"):
        load(path)


def test_known_secrets_are_masked_and_other_values_are_not(read):
    settings = read(
        """
        [[model.fallbacks]]
        api = "openai-chat"
        name = "other"
        api_key_env = "ROUTER"
        [mcp.tracker]
        command = ["tracker"]
        [mcp.tracker.env]
        API_KEY = 'with "quotes" inside'
        HEADER = "Bearer ${GITHUB_PAT}"
        PRIVATE_KEY = "${PEM}"
        DATABASE = "postgres://bot:db-password@localhost/tickets"
        GIT_AUTHOR_NAME = "Threadhand"
        """
    )
    env = {
        "SLACK_BOT_TOKEN": "xoxb-1234\n",
        "DISCORD_TOKEN": "xoxb-1234-longer",
        "ROUTER": "router-key",
        "GITHUB_PAT": "ghp_12345",
        "PEM": "first-line\nsecond-line",
        "OPENAI_API_KEY": "ollama",
    }
    mask = Secrets(settings, env).mask
    hidden = "xoxb-1234 xoxb-1234-longer router-key ghp_12345 second-line db-password"
    assert mask(hidden) == " ".join(["[secret]"] * 6)
    assert mask(json.dumps('with "quotes" inside')) == '"[secret]"'
    assert mask("Threadhand on ollama at localhost") == "Threadhand on ollama at localhost"


@pytest.fixture
def env_file(path):
    def env_file(text, **options):
        file = EnvFile(path)
        file.path.touch(0o600)
        file.path.write_text(text, **{"encoding": "utf-8", **options})
        return file

    return env_file


def test_the_environment_wins_over_the_env_file_and_a_blank_is_unset(env_file):
    text = "# Ours\nA=file\nexport B = \"b b\" # note\n\nC='${x}#'\nBLANK=\n"
    env = {"A": "real", "B": ""}
    env_file(text, encoding="utf-8-sig", newline="\r\n").fill(env)
    assert env == {"A": "real", "B": "b b", "C": "${x}#"}


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("xoxb-hush", "is not NAME=value"),
        ("TOKEN: hush", "is not NAME=value"),
        ("set TOKEN=hush", "is not NAME=value"),
        ('TOKEN="hush', "is not NAME=value"),
        ("\u200bTOKEN=hush", "is not NAME=value"),
        ("TOKEN=hush\0", "is not NAME=value"),
        ("TOKEN=\u201chush\u201d", "has curly quotes"),
        ("TOKEN=hush${A}", "has a ${...}"),
    ],
)
def test_a_bad_line_of_the_env_file_is_named_and_not_repeated(env_file, line, fix):
    with pytest.raises(SetupError, match=re.escape(f".env: line 3 {fix}")) as refusal:
        env_file(f"A=1\n\n{line}\n").read()
    assert "hush" not in str(refusal.value).partition(".env")[2]


@pytest.mark.parametrize("mode", [0o640, 0o604, 0o620], ids=oct)
def test_an_env_file_that_is_open_to_others_is_refused(env_file, mode):
    file = env_file("A=1")
    file.path.chmod(mode)
    with pytest.raises(SetupError, match=re.escape(f"chmod 600 {file.path}")):
        file.read()


def test_a_virtual_environment_named_env_is_passed_over(path):
    (path.parent / ".env").mkdir()
    assert EnvFile(path).read() == {}


@pytest.mark.parametrize("value", ["xoxb-1.a_b", "it's #1 \\ ${HOME}", "two\nlines", ""])
def test_a_saved_secret_reads_back_and_the_other_entries_stay(env_file, value):
    file = env_file("# Ours\nB=old\nA=1")
    file.save("B", value)
    file.save("C", "plain")
    assert file.read() == {"A": "1", "B": value, "C": "plain"}
    assert file.path.read_text().startswith("# Ours\n")
    assert file.path.read_text().endswith("\nC=plain\n")


def test_the_template_loads_as_it_is_and_with_every_example_turned_on(read):
    template = (ROOT / "config" / "threadhand.toml").read_text()
    assert read(template, model="").slack
    assert read(re.sub(r"(?m)^# (?=\[|\w+ = )", "", template), model="").schedules["standup"]

"""One run: people do things at random while the bot is killed and restarted. Then all goes quiet."""

import asyncio
import json
import logging
from contextlib import contextmanager, suppress
from dataclasses import replace

from bot.config.settings import Settings
from bot.conversations.budgets import Budgets
from bot.conversations.engine import engine_for
from bot.conversations.services import Services
from bot.delivery.connections import Connections
from bot.domain import voice
from bot.domain.chat import Changed, Click, Incoming, MessageRef
from bot.domain.people import Thread, Tier
from bot.features.registry import COMMANDS, own_tools
from bot.providers.models import Models
from bot.store.database import Database, StoreUnavailable
from tests import postgres
from tests.simulation import doubles, judge, judge_writes, rules, stores
from tests.simulation.clock import VirtualLoop
from tests.simulation.world import TIERS, TOOLS, Message, Press, World, person, shown

THREADS = (Thread("slack:C1", "1"), Thread("slack:C1", "2"), Thread("slack:DMIA"))
EAGERNESS = {voice.APPROVE: 8, voice.ALLOW_FOR_AN_HOUR: 6, voice.EDIT: 3, voice.RETRY: 2, voice.GO_AHEAD: 2}


def simulate(seed, on_postgres=postgres.CHOSEN):
    """Returns the world, with its story, counts and violations."""
    with stores.empty(on_postgres) as store, asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(_simulate(seed, store))


def report(world):
    return "\n".join(
        [
            *world.story,
            f"Seed {world.seed}, with: {', '.join(world.troubles)}",
            *(f"BROKEN: {rule}: {detail}" for rule, detail in world.violations),
            f"To repeat it: python -m tests.simulation --seed {world.seed}",
        ]
    )


async def _simulate(seed, store):
    world = World(seed)
    host = Host(world, store)
    team = Team(world, host)
    with _watching_the_log(world):
        async with asyncio.TaskGroup() as group:
            keeper = group.create_task(host.keep_running(asyncio.current_task()))
            await host.first_connection.wait()
            for _ in range(world.dice.choice([20, 40, 80])):
                await asyncio.sleep(world.dice.uniform(0.001, world.dice.choice([0.05, 1, 1, 5, 5, 30])))
                team.act()
            await asyncio.sleep(20)
            world.calm = True
            await asyncio.sleep(max(0, host.back_at - world.time()))
            if "pause" in world.troubles:
                await asyncio.sleep(200)  # Catch-up may yet bring an earlier `!pause`.
                team.resume()
            await asyncio.sleep(2 * world.card_seconds + 600)
            judge.ending(world)
            probes = [team.say("mia", thread, "ask", "{}") for thread in team.threads]
            await asyncio.sleep(120)
            judge.recovery(world, probes)
            keeper.cancel()
    with store.reading() as conn:
        judge_writes.audit_trail(world, conn)
    return world


@contextmanager
def _watching_the_log(world):
    class Watch(logging.Handler):
        def emit(self, record):
            error = record.exc_info and record.exc_info[1]
            injected = isinstance(error, StoreUnavailable | doubles.LookUpFailed)
            world.require(not error or injected, rules.FAULT, repr(error))

    logger = logging.getLogger("bot")
    logger.addHandler(watch := Watch(logging.ERROR))
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(watch)
        logger.propagate = True


def _settings(world, store):
    tight = {"steps_per_turn": 3, "work_minutes": 0.4, "running_turns": 2, "queued_per_person": 3}
    return Settings.model_validate(
        {
            "data_dir": str(store.folder),
            "replicas": {"lease_seconds": 300},
            "model": {"api": "openai-chat", "name": "simulated", "context_window": world.window},
            "people": {"owner": [person("olga")]},
            "tools": {f"t.{tool}": rule for tool, rule in TOOLS.items()},
            "limits": {"card_hours": world.card_seconds / 3600}
            | (tight if "tight limits" in world.troubles else {}),
        }
    )


class Host:
    """The supervisor that restarts the bot, and the socket that brings it events."""

    def __init__(self, world, store):
        self._world, self._store, self._settings = world, store, _settings(world, store)
        self._engine = None
        self._online = False
        self.life = doubles.Life(world)
        self.back_at = 0
        self.first_connection = asyncio.Event()

    async def keep_running(self, run):
        world = self._world
        while True:
            link = self._store.link(self.life)
            try:
                asyncio.create_task(self._start(Database(link, shared=bool(self._store.url))))  # noqa: RUF006 - ended with the process
                await self.life.over.wait()
            finally:
                self._engine, self._online = None, False
                self.life.over.set()
                await _end_the_process(run)
                link.cut()
            away = 4000 if world.suffers("long absence", 0.15) else world.dice.choice([0.1, 2, 20])
            self.back_at = world.time() + away
            self.life = doubles.Life(world)
            await asyncio.sleep(away)

    async def _start(self, db):
        life, now = self.life, self._world.now
        connections = Connections([doubles.Platform(life)])
        settings = self._settings
        models, tools = Models(settings, doubles.Model(life)), [*doubles.tools(life), *own_tools(settings)]
        services = Services(settings, {}, db, connections, models, Budgets(now), str, now, (), COMMANDS)
        services.toolbox.sources.append(lambda: tools)
        engine = engine_for(services)
        await engine.recover()
        self._engine = engine
        await self._connect(after=0.5)
        await asyncio.sleep(30 * (not self.first_connection.is_set()))  # The first start answers no history.
        self.first_connection.set()

    async def _connect(self, after):
        await asyncio.sleep(after)
        self._world.tell("the bot is connected")
        self._online = True
        self._engine.connected("slack")

    def restart(self):
        async def drain(engine, life):
            await engine.drain(self._world.dice.choice([1, 20]))
            await engine.close()
            life.end("after a drain")

        if self._online:
            self._world.tell("the bot is asked to shut down")
            asyncio.create_task(drain(self._engine, self.life))  # noqa: RUF006 - ended with the process

    def drop_socket(self):
        if self._online:
            self._world.tell("the socket drops", "sockets dropped")
            self._online = False
            self._engine.disconnected("slack")
            asyncio.create_task(self._connect(self._world.dice.choice([1, 20, 100])))  # noqa: RUF006

    def deliver(self, event, acknowledged=lambda: None):
        async def receive(engine, life):
            with suppress(StoreUnavailable):
                await engine.receive(event)
                if not life.over.is_set():
                    acknowledged()

        if self._online and not self.life.over.is_set():
            asyncio.create_task(receive(self._engine, self.life))  # noqa: RUF006 - ended with the process


async def _end_the_process(run):
    """Every task is the bot's, but for the host's and the run's own."""
    while tasks := asyncio.all_tasks() - {run, asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.sleep(0)


class Team:
    def __init__(self, world, host):
        self._world, self._host, self._dice = world, host, world.dice
        self._events = []
        self.threads = self._dice.sample(
            THREADS, 1 if "many deploys" in world.troubles else self._dice.randint(1, 3)
        )
        deeds = [
            (None, 8, self._ask),
            (None, 1, self._talk),
            (None, 7, self._click),
            (None, 4, self._approve),
            (None, 1, self._redeliver),
            ("stop", 2, self._stop),
            ("command", 2, self._command),
            ("pause", 0.7, self._pause),
            ("pause", 1.5, self.resume),
            ("edit", 2, self._change),
            ("demotion", 1, self._demote_for_a_while),
            ("many deploys", 6, self._use_a_grant),
            ("socket", 0.7, host.drop_socket),
            ("crash", 0.3, self._kill),
            ("crash", 0.3, host.restart),
        ]
        self._deeds = {deed: weight for needs, weight, deed in deeds if needs in (None, *world.troubles)}

    def act(self):
        self._dice.choices(list(self._deeds), list(self._deeds.values()))[0]()

    def _kill(self):
        self._host.life.end("at any moment")

    def _someone(self):
        thread = self._dice.choice(self.threads)
        return self._dice.choices(list(TIERS), [1, 2, 5, 3, 1])[0] if thread.id else "mia", thread

    def say(self, who, thread, kind, text, then=lambda: None):
        world, name = self._world, self._world.fresh("m")
        event = Incoming(
            MessageRef(thread.place, name),
            thread,
            person(who),
            text.format(name),
            world.now(),
            direct=not thread.id,
            mentions_bot=kind != "talk",
            addresses_other=kind == "talk",
        )
        message = world.messages[name] = Message(name, event, kind, world.time())
        world.tell(f"{who} in {thread.key} ({name}, {kind}): {event.text!r}", "messages")

        def acknowledged():
            message.stored = True
            then()

        self._send(event, acknowledged)
        return message

    def _send(self, event, acknowledged=lambda: None):
        self._events.append(event)
        self._host.deliver(event, acknowledged)

    def _ask(self):
        self.say(*self._someone(), "ask", self._dice.choice(["{}", "{}", "{}", "!steer {}", "!queue {}"]))

    def _talk(self):
        who, thread = self._someone()
        if thread.id:
            self.say(who, thread, "talk", "{}")

    def _command(self):
        kind = self._dice.choice(["new", "compact", "status"])
        self.say(*self._someone(), kind, f"!{kind}")

    def _pause(self):
        self.say("olga", THREADS[0], "pause", "!pause")

    def resume(self):
        self.say("olga", THREADS[0], "resume", "!resume")

    def _stop(self):
        working = [work for work in self._host.life.working if work.request]
        if not working or self._dice.random() < 0.3:
            self.say(*self._someone(), "stop", "!stop")
            return
        work = self._dice.choice(working)
        request = [self._world.messages[name] for name in work.request]

        def acknowledged():
            if not work.returned:  # Otherwise the turn may have ended first.
                self._world.tell(f"the stop of {work.request} is acknowledged", "turns stopped")
                for message in request:
                    message.stopped = True
            if self._world.suffers("crash", 0.3):
                self._kill()

        self.say(request[0].author, request[0].thread, "stop", "!stop", acknowledged)

    def _click(self):
        world, dice = self._world, self._dice
        # A client that is behind still shows buttons that have gone.
        seen = (lambda p: p.first) if dice.random() < 0.2 else (lambda p: p.now)
        offered = [
            (number, posted, button)
            for number, posted in enumerate(world.posts, 1)
            for button in (seen(posted).buttons if seen(posted) else ())
            if button.label != voice.CONTINUE_IN_DM  # The judge cannot follow a request to another thread.
            if button.label != voice.STOP or world.suffers("stop", 0.3)
        ][-18:]
        if not offered:
            return
        number, posted, button = dice.choices(offered, [EAGERNESS.get(b.label, 1) for _, _, b in offered])[0]
        for _ in range(dice.choice([1, 1, 2, 3])):
            who = dice.choices(list(TIERS), [4, 4, 3, 2, 1])[0]
            self._press(who, button, number, posted)
            if dice.random() < 0.5:
                button = dice.choice(posted.first.buttons or [button])

    def _approve(self):
        """Random clicks seldom get a card through: here the approvers attend to a recent one."""
        cards = [(n, p) for n, p in enumerate(self._world.posts, 1) if p.card and p.now and p.now.buttons]
        if cards:
            number, posted = self._dice.choice(cards[-2:])
            buttons = [button for button in posted.now.buttons if button.label in judge_writes.APPROVING]
            # A deploy takes one admin. A grant from the owner would outlast every demotion.
            alone = "many deploys" in self._world.troubles
            for who in ["adam"] if alone else self._dice.sample(["olga", "adam"], 2):
                self._press(who, self._dice.choice([*buttons, buttons[-1]]), number, posted)

    def _press(self, who, button, number, posted):
        world, text = self._world, self._typed(button, posted)
        world.clicks.append(Press(world.time(), who, button.label, posted, text))
        world.tell(f"{who} presses {button.label} on #{number} {text}", "clicks")
        self._send(Click(world.fresh("k"), posted.thread, person(who), button.value, text))
        if button.label in judge_writes.APPROVING and world.suffers("demotion", 0.5):
            self._demote_for_a_while(who)

    def _typed(self, button, posted):
        if button.label == voice.EDIT:
            [(_, arguments)] = shown(posted.first)
            return json.dumps(arguments | {"to": self._dice.choice("xy"), "size": self._world.fresh("v")})
        return "Not now" if button.label == voice.DENY_WITH_REASON else ""

    def _redeliver(self):
        if events := [event for event in self._events[-8:] if not isinstance(event, Changed)]:
            event = self._dice.choice(events)
            what = event.ref.id if isinstance(event, Incoming) else "a click"
            self._world.tell(f"{what} is delivered again", "redeliveries")
            self._host.deliver(event)

    def _change(self):
        world = self._world
        recent = [m for m in world.messages.values() if m.kind == "ask" and not m.deleted][-3:]
        if not recent:
            return
        message = self._dice.choice(recent)
        old, stored = message.event.text, message.stored
        text = self._dice.choice([None, f"{old} {world.fresh('v')}"])
        message.deleted, message.event = text is None, replace(message.event, text=text or old)
        world.tell(f"{message.name} is {'edited' if text else 'deleted'}", "edits and deletes")
        others = [
            work
            for work in self._host.life.working
            if work.request and world.messages[work.request[0]].thread == message.thread
            if world.messages[work.request[0]].author != message.author
            if world.messages[work.request[0]].at < message.at
        ]

        def acknowledged():
            if stored and not message.asked and any(not work.returned for work in others):
                message.outdated.append(old.removeprefix("!steer ").removeprefix("!queue "))

        self._send(Changed("slack", message.event.ref, text), acknowledged)

    def _demote_for_a_while(self, who=None):
        who, later = who or self._dice.choice(list(TIERS)), asyncio.get_running_loop().call_later
        if who not in ("olga", "gus"):  # The config names the owner, and no tier lies below a guest's.
            later(
                self._dice.choice([0.2, 0.2, 2]),
                self._set_tier,
                who,
                Tier(self._dice.randrange(Tier.GUEST, TIERS[who])),
            )
            later(self._dice.choice([5, 30]), self._set_tier, who, TIERS[who])

    def _use_a_grant(self):
        """Random requests seldom match a grant, and random demotions seldom fall before its use."""
        world = self._world
        if given := [p for p in world.clicks if p.who == "adam" and judge_writes.gave_grant(p)]:
            [(_, arguments)] = shown(given[-1].posted.first)
            holder = world.messages[world.calls[arguments["job"]].request[0]]
            if self._dice.random() < 0.5:
                self._set_tier("adam", Tier.MEMBER)
                asyncio.get_running_loop().call_later(30, self._set_tier, "adam", TIERS["adam"])
                world.tell(f"{holder.author} has a grant from adam", "requests after a giver's demotion")
            self.say(holder.author, holder.thread, "ask", "{}").deploy_to = arguments["to"]

    def _set_tier(self, who, tier):
        self._world.tiers[who].append((self._world.time(), tier))
        self._world.tell(f"{who} is now {tier!s}", "changes of tier")

"""The people on one platform, and the places where they talk."""

from dataclasses import dataclass

from tests.stories.talk import Talk


@dataclass
class Person:
    name: str
    id: str
    key: str


class Team:
    """Olga and Omar are owners, Ada is an admin, Ann and Bob are members, Gil is a guest, Bea is blocked."""

    def __init__(self, world, fake):
        self.world, self.fake = world, fake
        self.olga, self.omar, self.ada = map(self.person, ("Olga", "Omar", "Ada"))
        self.ann, self.bob = map(self.person, ("Ann", "Bob"))
        self.gil, self.bea = (self.person(name, guest=True) for name in ("Gil", "Bea"))
        self._lobby = fake.add_channel()

    def person(self, name, guest=False):
        id = self.fake.add_person(name, guest=guest)
        return Person(name, id, self.fake.key(id))

    def thread(self, place=None, *, members=None, guests=False):
        """A thread that its first message will open, in a new channel unless one is given."""
        ids = members and [person.id for person in members]
        return Talk(self, place or self.fake.add_channel(ids, guests))

    def dm(self, person):
        return Talk(self, self.fake.dm(person.id), thread="")

    async def told(self, person, text):
        """Wait for a message that only this person sees."""
        await self.fake.until(lambda: any(text in whisper for whisper in self.fake.whispers[person.id]))

    async def heard(self):
        """Wait until the bot has taken in all that was said so far. Events arrive in order."""
        probe = self.thread(self._lobby)
        await probe.ask(self.omar, "!help")
        await probe.shows("!stop")

    async def settled(self):
        """Wait until the bot has also done all that it is going to do."""
        await self.heard()
        await self.world.bot.idle()

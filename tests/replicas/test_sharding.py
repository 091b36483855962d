"""A bot in so many servers that Discord demands shards."""

from itertools import count

import pytest

from tests.stories.talk import eventually


@pytest.mark.parametrize("platform", ["discord"])
async def test_only_the_shards_of_the_listed_servers_and_of_dms_are_opened(new_team, world):
    team, fake, gateway = new_team, new_team.fake, new_team.fake.gateway
    servers = (None, fake.member_server, fake.guest_server)
    gateway.shards = next(n for n in count(12) if (int(fake.member_server) >> 22) % n % 16)
    wanted = set(map(gateway.shard_of, servers))

    def all_open():
        return {session.shard for session in gateway.sessions if session.socket} == wanted

    await world.start()
    for resumable in (None, True, False):
        if resumable is not None:
            await fake.drop_socket(resumable=resumable)
        await eventually(all_open)
        await team.thread().exchange(team.ann, "Hello", "Hello, Ann.")
        await team.thread(guests=True).exchange(team.gil, "Hello", "Hello, Gil.")
        await team.dm(dan := team.person("Dan")).exchange(dan, "Hello", "Hello, Dan.")

import asyncio

from bot.delivery.pacer import Pacer
from bot.domain.channel import Allowance
from tests.simulation.clock import VirtualLoop

TWO = [Allowance("two a minute", 2, 60)]


def in_virtual_time(story):
    def test():
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            runner.run(story(Pacer()))

    return test


@in_virtual_time
async def test_answers_use_up_what_progress_could_have_had(pacer):
    for _ in range(3):
        pacer.spend(TWO)
    assert not pacer.take(TWO)
    await asyncio.sleep(61)
    assert [pacer.take(TWO) for _ in range(3)] == [True, True, False]


@in_virtual_time
async def test_a_lease_counts_until_a_window_after_its_end(pacer):
    assert pacer.take(TWO, lease=True) and pacer.take(TWO, lease=True)
    await asyncio.sleep(300)
    pacer.release(TWO)
    await asyncio.sleep(59)
    assert not pacer.take(TWO)
    await asyncio.sleep(2)
    assert [pacer.take(TWO), pacer.take(TWO)] == [True, False]


@in_virtual_time
async def test_a_refused_call_costs_no_allowance_and_a_pause_ends(pacer):
    paused = [Allowance("paused", 5, 1)]
    pacer.pause(paused, 30)
    assert not any(pacer.take(TWO + paused) for _ in range(3))
    assert pacer.take(TWO)
    await asyncio.sleep(31)
    assert pacer.take(TWO + paused)

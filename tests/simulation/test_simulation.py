"""The quick mode."""

from collections import Counter

from tests.simulation.run import report, simulate

SEEDS = 28
SEEDS_ON_POSTGRES = 3
MUST_HAPPEN = {
    *(f"crashes {when} a {what}" for when in ("before", "after") for what in ("commit", "send")),
    *("crashes in a tool", "responses lost", "redeliveries", "model faults", "summaries", "turns stopped"),
    *("answered", "refused", "approved writes", "writes cut off", "granted writes", "edited writes"),
    *("approved writes in a batch", "approved writes that took two votes", "drafts that became the answer"),
    *(f"cards {how}" for how in ("denied", "expired", "withdrawn", "replaced")),
}


def test_the_promises_hold_whatever_happens():
    counts = Counter()
    for seed in range(SEEDS):
        world = simulate(seed)
        assert not world.violations, report(world)
        counts += world.counts
    assert counts.keys() >= MUST_HAPPEN


def test_they_hold_on_postgresql_too(postgres):
    for seed in range(SEEDS_ON_POSTGRES):
        world = simulate(seed, on_postgres=True)
        assert not world.violations, f"{report(world)}, with TEST_DATABASE=postgresql"


def test_a_seed_tells_the_same_story_again():
    assert simulate(3).story == simulate(3).story

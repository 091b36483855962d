"""Needs pytest and pytest-asyncio."""

from pathlib import Path

import pytest

from bot.testing import call, scripted

ROTA = Path(__file__).with_name("rota.py")
pytestmark = pytest.mark.asyncio


async def test_a_change_waits_for_an_owner_and_stays_in_its_channel(caplog):
    async with scripted(ROTA) as chat:
        asked = await chat.say("Put me on call", call("rota.assign", day="2030-01-31", name="Member"))
        assert [held.tool for held in asked.held] == ["rota.assign"]

        approved = await chat.approve("You are on call.")
        assert approved.calls[0].result.startswith("Member is on call on Thursday 31 January")
        assert approved.answer == "You are on call."

        here = await chat.thread().say("Who is on call?", call("rota.show"), call("rota.export"), "You.")
        assert [made.result for made in here.calls] == ['{"2030-01-31":"Member"}', "Wrote rota.txt."]
        elsewhere = await chat.thread("sales").say("Who is on call?", call("rota.show"), "Nobody.")
        assert elsewhere.calls[0].result == "{}"
    assert "A change to the rota in terminal:local: done" in caplog.text


async def test_a_day_that_does_not_exist_gets_no_card():
    async with scripted(ROTA) as chat:
        asked = await chat.say(
            "Put me on call", call("rota.assign", day="2030-02-31", name="Member"), "When?"
        )
        assert not asked.held
        assert "day: Input should be a valid date" in asked.calls[0].result

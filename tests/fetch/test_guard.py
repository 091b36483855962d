"""Private addresses appear here only in pure checks. Connections go to the test's own server."""

import socket
from ipaddress import ip_network

import pytest
from aiohttp.abc import AbstractResolver
from pydantic import ValidationError
from yarl import URL

from bot.config.fetch import FetchSettings
from bot.domain.tools import ToolFailed
from bot.tools.fetch.addresses import Guard, may_reach
from bot.tools.fetch.download import download, web_url
from bot.tools.fetch.links import MOST_LINKS, links_in

OWN = [ip_network("127.0.0.1")]


class Answers(AbstractResolver):
    def __init__(self, address):
        self.address = address

    async def resolve(self, host, port=0, family=0):
        return [
            {
                "hostname": host,
                "host": self.address,
                "port": port,
                "family": socket.AF_INET,
                "proto": 0,
                "flags": 0,
            }
        ]

    async def close(self):
        pass


def test_only_public_addresses_and_listed_networks_pass():
    refused = """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.169.254 100.64.0.1 224.0.0.1
        255.255.255.255 168.63.129.16 192.0.0.192 :: ::1 fe80::1%eth0 fec0::1 fd00::1 ff02::1 ::ffff:10.0.0.1
        ::10.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2130706433 name"""
    assert [address for address in refused.split() if may_reach(address)] == []
    assert all(map(may_reach, ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"]))
    listed = [ip_network("10.2.0.0/16")]
    assert [may_reach(a, listed) for a in ("10.2.0.1", "::ffff:10.2.0.1", "10.3.0.1")] == [True, True, False]


async def test_a_name_is_judged_by_what_it_resolves_to(site, tmp_path):
    def get(networks):
        url = URL(f"http://public.example:{site.port}/")
        return download(
            url, tmp_path / "body", FetchSettings(), Guard(networks), resolver=Answers("127.0.0.1")
        )

    with pytest.raises(ToolFailed, match="private or local"):
        await get([])
    assert site.seen == []
    assert (await get(OWN)).status == 200


async def test_a_redirect_is_judged_too(site, tmp_path):
    with socket.create_server(("127.0.0.2", 0)) as inner:
        inner.setblocking(False)
        url = URL(f"{site.url}/go?to=http://inner.example:{inner.getsockname()[1]}/")
        with pytest.raises(ToolFailed, match="private or local"):
            await download(url, tmp_path / "body", FetchSettings(), Guard(OWN), resolver=Answers("127.0.0.2"))
        with pytest.raises(BlockingIOError):
            inner.accept()


async def test_no_cookie_or_proxy_is_used(site, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    url = URL(f"http://public.example:{site.port}/go?to=/text")
    await download(url, tmp_path / "body", FetchSettings(), Guard(OWN), resolver=Answers("127.0.0.1"))
    assert [(r.raw_path, r.headers.get("Cookie")) for r in site.seen] == [
        ("/go?to=/text", None),
        ("/text", None),
    ]


@pytest.mark.parametrize(
    ("path", "seconds", "why"),
    [
        ("/bomb", 30, "larger than 1 MB"),
        ("/stalls", 0.05, "within 0.05 s"),
        ("/go", 30, "redirects more than 5"),
        ("/go?to=ftp://files.example/", 30, "Only whole http"),
    ],
)
async def test_a_download_is_bounded(site, tmp_path, path, seconds, why):
    settings = FetchSettings(max_megabytes=1, timeout_seconds=seconds)
    with pytest.raises(ToolFailed, match=why):
        await download(URL(site.url + path), tmp_path / "body", settings, Guard(OWN))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 2**20


@pytest.mark.parametrize(
    "url", ["", "a.example", "file:///a", "http://", "http://a:b@a.example", "http://a:99999"]
)
def test_other_urls_are_refused(url):
    with pytest.raises(ToolFailed):
        web_url(url)


def test_a_listed_host_covers_no_look_alike():
    settings = FetchSettings(allow_hosts=["Docs.example", "*.wiki.example"])
    hosts = ["docs.example", "en.wiki.example", "xdocs.example", "docs.example.org", "xwiki.example"]
    assert list(filter(settings.allows, hosts)) == hosts[:2]
    with pytest.raises(ValidationError, match="a host alone"):
        FetchSettings(allow_hosts=["https://docs.example/"])


def test_links_are_bounded_and_none_echoes_the_request():
    kept = ("https://docs.example/guides/next", "https://other.example/")
    echoes = ["https://evil.example/?d=x", "https://other.example/hunter2", "https://other.example/guides"]
    text = "".join(f"[a]({link})" for link in (*kept, *echoes))
    assert (
        links_in(text, URL("https://docs.example/guides/find?q=hunter2&u=https%3A%2F%2Fevil.example")) == kept
    )
    assert len(links_in(" ".join(f"https://a.example/{n}" for n in range(2000)), None)) == MOST_LINKS

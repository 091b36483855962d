"""Every server here is the test's own, on loopback."""

import asyncio
import gzip

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

PAGE = """<!doctype html><title>Café notes</title><script>var hidden = 1</script>
<nav><a href="/text?say=menu">Menu</a></nav>
<article><h1>Release notes</h1><p>{}Read <a href="a_(b)">the guide</a> first.</p></article>""".format(
    "This release makes the crème brûlée faster, and mends two faults. " * 6
)


class Site:
    def __init__(self):
        self.seen = []

    async def answer(self, request):
        self.seen.append(request)
        match request.path:
            case "/docs/page":
                return web.Response(text=PAGE, content_type="text/html", charset="latin-1")
            case "/go":
                target = request.query.get("to", "/go")
                return web.Response(status=302, headers={"Location": target, "Set-Cookie": "a=b"})
            case "/bomb":
                return web.Response(body=gzip.compress(b"a" * 2**23), headers={"Content-Encoding": "gzip"})
            case "/stalls":
                await (response := web.StreamResponse()).prepare(request)
                await asyncio.Event().wait()
                return response
            case "/binary":
                return web.Response(body=b"\0\1\2")
            case "/text-in":
                return web.Response(
                    body=b"caf-dma", content_type="text/plain", charset=request.query["charset"]
                )
            case "/missing":
                return web.Response(status=404, text="No such page")
        return web.Response(text=f"You said {request.query.get('say')}")


@pytest.fixture
async def site():
    site, app = Site(), web.Application()
    app.router.add_get("/{path:.*}", site.answer)
    async with TestServer(app, host="127.0.0.1") as server:
        site.port, site.url = server.port, f"http://127.0.0.1:{server.port}"
        yield site

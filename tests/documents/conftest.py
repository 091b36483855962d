import pytest

from bot.documents.intake import digest


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def attach(out):
    """Digest these bytes, as if they came with this name."""

    async def attach(name, content, **options):
        return await digest(content, name, out, **options)

    return attach


@pytest.fixture
def read(attach, out):
    """The description and the text of a file that must be readable."""

    async def read(name, content):
        document = await attach(name, content)
        assert out.exists(), document
        text = out.read_bytes().decode()
        assert document.length == len(text)
        return document.description, text

    return read

import random

import pytest
from PIL import Image

from bot.documents import Picture
from tests.documents.samples import picture, saved

FRAMES = {"save_all": True, "append_images": [Image.new("RGB", (40, 20), "blue")]}


@pytest.mark.parametrize(
    ("content", "what", "colour"),
    [
        (picture("WEBP", lossless=True), "Picture", (255, 0, 0)),
        (picture("GIF", **FRAMES), "First frame of an animation", (255, 0, 0)),
        (picture(mode="RGBA", colour=(0, 0, 0, 0)), "Picture", (255, 255, 255)),
        (picture(mode="I;16", colour=0x8000), "Picture", (128, 128, 128)),
    ],
    ids=["webp", "animated", "transparent", "16 bits"],
)
async def test_a_picture_keeps_its_look_whatever_its_name(attach, out, content, what, colour):
    assert await attach("a.jpg", content) == Picture("image/png", f"{what}, 40 x 20 pixels")
    with Image.open(out, formats=["PNG"]) as image:
        assert image.getpixel((5, 5)) == colour


async def test_a_photo_is_turned_upright_and_loses_its_metadata(attach, out):
    (exif := Image.Exif()).update({0x0112: 6, 0x010F: "Camera"})
    found = await attach("a.jpg", picture("JPEG", (4000, 2000), exif=exif))
    assert found == Picture("image/jpeg", "Picture, scaled down to 784 x 1568 pixels")
    with Image.open(out, formats=["JPEG"]) as image:
        assert (image.size, dict(image.getexif())) == ((784, 1568), {})


async def test_a_thin_strip_keeps_a_width(attach):
    found = await attach("a.png", picture(size=(1, 20_000)))
    assert found.description == "Picture, scaled down to 1 x 1568 pixels"


async def test_even_noise_fits_in_a_megabyte(attach, out):
    noise = Image.frombytes("RGB", (1568, 1568), random.Random(1).randbytes(3 * 1568**2))
    assert (await attach("a.png", saved(noise.save, "PNG", compress_level=0))).media_type == "image/jpeg"
    assert out.stat().st_size <= 1 << 20


async def test_a_wrong_checksum_on_metadata_is_overlooked_and_missing_pixels_are_not(attach):
    content = picture(icc_profile=b"colours").replace(b"ICC Profile", b"icc profile")
    assert isinstance(await attach("a.png", content), Picture)
    assert not isinstance(await attach("a.png", content[:-40]), Picture)

"""Pictures, made small enough for every model. They are always encoded afresh, which drops their metadata."""

import io
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageFile, ImageOps

from bot.documents import limits, refusals
from bot.documents.outcomes import Picture
from bot.documents.refusals import Refused

_SIDE = 1568
_BYTES = limits.MB
_JPEG_QUALITIES = (85, 65, 40, 15)

Image.MAX_IMAGE_PIXELS = None  # Checked below, once a JPEG has been told to decode at a fraction of its size.


def read(content: bytes, out: Path) -> Picture:
    with _open(content) as source:
        photo, scaled = source.format in ("JPEG", "MPO"), max(source.size) > _SIDE
        source.draft(None, (_SIDE, _SIDE))
        if source.width * source.height > limits.PIXELS:
            raise Refused(refusals.TOO_MANY_PIXELS)
        animated = not photo and getattr(source, "is_animated", False)
        ImageOps.exif_transpose(source, in_place=True)
        image = _flat(source)
    media_type, encoded = next(found for found in _encodings(image, photo) if len(found[1]) <= _BYTES)
    out.write_bytes(encoded)
    size = f"{'scaled down to ' if scaled else ''}{image.width} x {image.height} pixels"
    return Picture(media_type, f"{'First frame of an animation' if animated else 'Picture'}, {size}")


def _open(content: bytes) -> ImageFile.ImageFile:
    """Like a browser, it overlooks a wrong checksum on a PNG's metadata. The pixels must still be whole."""
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        return Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP"))
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False


def _flat(image: Image.Image) -> Image.Image:
    """Within the size limit, in RGB, on white: models differ in what they put behind transparent parts."""
    if image.mode.startswith("I"):  # Converting 16 bits would clip them, not scale them.
        image = image.point(lambda value: value / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if (scale := _SIDE / max(image.size)) < 1:  # Not `thumbnail`, which can leave a thin strip with no width.
        width, height = (max(1, round(side * scale)) for side in image.size)
        image = image.resize((width, height), reducing_gap=2)
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    return flat


def _encodings(image: Image.Image, photo: bool) -> Iterator[tuple[str, bytes]]:
    """Best first. PNG keeps the small print of a screenshot sharp."""
    if not photo:
        image.save(buffer := io.BytesIO(), "PNG")
        yield "image/png", buffer.getvalue()
    for quality in _JPEG_QUALITIES:
        image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
        yield "image/jpeg", buffer.getvalue()

"""A file that a tool or a model made. No browser is to show it as a page of this server."""

from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi.responses import FileResponse, Response

from bot.domain.chat import File

TYPE = "application/octet-stream"


def response(file: File) -> Response:
    name = quote(PurePosixPath(file.name).name or "file", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{name}"}
    if file.path:
        return FileResponse(file.path, headers=headers, media_type=TYPE)
    return Response(file.read(), headers=headers, media_type=TYPE)

"""The web application: the page's files, the images, and the routes that the page calls."""

import mimetypes
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles

from handful.errors import HandfulError, ProjectError, UnreadableImageError
from handful.project import thumbnails
from handful.project.session import Session
from handful.web import labelling, messages, replies, results
from handful.web.guard import Guard
from handful.web.replies import Json
from handful.web.wording import for_the_page

mimetypes.add_type("text/javascript", ".js")  # Windows may know it as plain text


class OtherProjectError(HandfulError):
    """The page was opened on a project that this server does not hold."""


# The page drops an action that gets 400. After any other failure it keeps it and tries again.
_STATUS_CODES = {
    OtherProjectError: 409,
    ProjectError: 503,
    UnreadableImageError: 404,
    HandfulError: 400,
    RequestValidationError: 400,
}


def create_app(session: Session, token: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, token=token)
    for kind in _STATUS_CODES:
        app.add_exception_handler(kind, _explain)

    def check_project(handful_project: Annotated[str, Header()] = "") -> None:
        if not session.project.exists or handful_project != session.identity:
            raise OtherProjectError("Another project is open at this address. Reload to see it.")

    @app.post("/api/sync")
    def sync(visit: messages.Visit, handful_project: Annotated[str, Header()] = "") -> Json:
        if handful_project:
            check_project(handful_project)
        return replies.state(session, visit) | {"login": None if token else session.project.who}

    @app.post("/api/leave")
    def leave(visit: messages.Visit) -> None:
        session.seats.leave(visit.seat)

    @app.post("/api/scan")
    def scan_again(visit: messages.Visit) -> Json:
        session.scan.start()
        return replies.state(session, visit)

    @app.get("/images/{image}/{size}")
    def picture(image: messages.Id, size: Literal["thumbnail", "large"], project: str) -> Response:
        check_project(project)
        render = thumbnails.thumbnail if size == "thumbnail" else thumbnails.rendering
        headers = {"Cache-Control": "private, max-age=86400, immutable"}
        return Response(render(session.project.space, image), 200, headers, "image/jpeg")

    for router in labelling.routes(session), results.routes(session):
        app.include_router(router, prefix="/api", dependencies=[Depends(check_project)])
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _explain(_: Request, error: Exception) -> Response:
    code = next(code for kind, code in _STATUS_CODES.items() if isinstance(error, kind))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return PlainTextResponse(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", code)
    return PlainTextResponse(for_the_page(str(error)).encode(errors="replace"), code)

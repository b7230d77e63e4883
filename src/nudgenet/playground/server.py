"""The HTTP side: the page's files, its requests, and who may make them."""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from nudgenet.errors import NudgeError
from nudgenet.playground import messages
from nudgenet.playground.messages import Answer
from nudgenet.playground.notices import notice
from nudgenet.playground.tab import Given, Tab
from nudgenet.playground.transfers import Transfer

MAX_TABS = 32

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
# A report has its styles inside it, and no script. Only the page may frame it.
_DOWNLOAD_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
# Each action's method, as a path from the tab, and the message that it takes.
_ACTIONS: dict[str, tuple[str, Any]] = {
    "check": ("check", messages.Address),
    "open": ("open", messages.Data),
    "build": ("build", messages.Build),
    "look": ("small.look", messages.View),
    "train": ("small.train", messages.Train),
    "step": ("small.step", messages.Step),
    "set_weight": ("small.set_weight", messages.SetWeight),
    "take_home": ("take_home", None),
    "scatter": ("scatter", messages.Scatter),
    "compare": ("comparison.compare", messages.Compare),
    "fit": ("fit", messages.Data),
    "progress": ("real.progress", None),
    "stop": ("real.stop", None),
    "ask": ("real.ask", messages.Ask),
    "predict": ("predict", messages.Predict),
}
_encode = msgspec.json.Encoder(enc_hook=lambda array: array.tolist()).encode


def _json(answer: Answer, status: int = 200) -> Response:
    return Response(_encode(answer), status, media_type="application/json")


def _refusal(error: NudgeError, status: int = 400) -> Response:
    return _json({"error": notice(error)}, status)


def _route(path: str, method: str, respond: Callable[[Request], Awaitable[Response]]) -> Route:
    """A route for this machine's own page alone, which answers a mistake with its message."""

    async def guarded(request: Request) -> Response:
        # Another site can reach this port through the user's browser, but not under these names.
        host = request.headers.get("host", "")
        is_own = request.headers.get("origin") in (None, f"http://{host}")
        if not is_own or host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            return _refusal(NudgeError("The playground answers only its own page."), 403)
        try:
            return await respond(request)
        except NudgeError as error:
            return _refusal(error)

    return Route(path, guarded, methods=[method])


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > messages.MAX_UPLOAD_BYTES:
            raise NudgeError(
                f"The page takes files of up to {messages.MAX_UPLOAD_BYTES // 10**6} MB."
            )
        yield chunk


def _file_route(path: str, file: Path) -> Route:
    content = file.read_bytes()

    async def respond(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=_MEDIA_TYPES[file.suffix])

    return _route(path, "GET", respond)


class _Api:
    def __init__(self, own: Given | None) -> None:
        self._own = own
        self._tabs: dict[str, Tab] = {}  # The one unused for longest comes first.

    async def _in_tab(self, request: Request, act: Callable[[Tab], Answer]) -> Response:
        """Work on another thread, so that a slow request holds up no other tab."""
        name = request.path_params["tab"]
        tab = self._tabs.pop(name, None) or Tab(self._own)
        self._tabs[name] = tab
        if len(self._tabs) > MAX_TABS:
            self._tabs.pop(next(iter(self._tabs))).close()

        def locked() -> Response:
            with tab.lock:
                return _json(act(tab))

        return await run_in_threadpool(locked)

    async def act(self, request: Request) -> Response:
        if request.path_params["action"] not in _ACTIONS:
            return _refusal(NudgeError("The playground has no such action."), 404)
        method, kind = _ACTIONS[request.path_params["action"]]
        body = b"".join([chunk async for chunk in _chunks(request)])
        try:
            message = msgspec.json.decode(body, type=kind)
        except msgspec.DecodeError:
            raise NudgeError("The playground cannot use that value, so nothing changed.") from None
        return await self._in_tab(request, lambda tab: attrgetter(method)(tab)(message))

    async def upload(self, request: Request) -> Response:
        # To the reader, a lone hyphen means standard input.
        upload = Transfer(request.query_params.get("name", "").lstrip("-") or "table")
        with upload.open("wb") as file:
            async for chunk in _chunks(request):
                file.write(chunk)
        return await self._in_tab(request, lambda tab: tab.add_upload(upload))

    async def download(self, request: Request) -> Response:
        tab, kind = self._tabs.get(request.path_params["tab"]), request.path_params["kind"]
        if not (file := tab and tab.download(kind)) or not file.path.exists():
            return _refusal(NudgeError("The server no longer has that file."), 404)
        return FileResponse(
            file.path,
            headers=_DOWNLOAD_HEADERS,
            media_type="text/html" if kind == "report" else "application/octet-stream",
            filename=file.name,
            content_disposition_type="inline" if kind == "report" else "attachment",
        )

    async def close(self, request: Request) -> Response:
        if tab := self._tabs.pop(request.path_params["tab"], None):
            tab.close()
        return _json({})


def create_app(own: Given | None = None) -> Starlette:
    """Every file is read now, so no request can name one."""
    api, page = _Api(own), Path(__file__).with_name("page")
    files = [file for file in page.iterdir() if file.suffix in _MEDIA_TYPES]
    return Starlette(
        routes=[
            _file_route("/", page / "index.html"),
            *(_file_route(f"/{file.name}", file) for file in files),
            _route("/api/{tab}/download/{kind}", "GET", api.download),
            _route("/api/{tab}/upload", "POST", api.upload),
            _route("/api/{tab}/close", "POST", api.close),
            _route("/api/{tab}/{action}", "POST", api.act),
        ]
    )


def _warm_up() -> None:
    """Compile or load the kernels now, so that the page never waits for them."""
    setup = messages.Setup(
        table="xor", noise=0, seed=0, test_share=0.2, hidden=(2,), activation="tanh", loss="mse"
    )
    Tab(None).build(messages.Build(setup, messages.View(0.1)))


def serve(own: Given | None, port: int, on_ready: Callable[[str], object]) -> None:
    """Serve on the loopback address until interrupted. Port 0 takes any that is free."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise NudgeError(
            f"Port {port} is not free to use.", "Choose another with --port."
        ) from error
    with listener:
        # Without this, each small answer can wait 40 ms for the one before to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _warm_up()
        config = uvicorn.Config(create_app(own), log_level="warning", lifespan="off", ws="none")
        on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}/{'?table=own' if own else ''}")
        uvicorn.Server(config).run([listener])

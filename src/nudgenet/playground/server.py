"""The HTTP side: the page's files, its requests, and who may make them."""

import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from nudgenet.errors import NudgeError
from nudgenet.playground import messages
from nudgenet.playground.comparing import compare
from nudgenet.playground.sources import Source
from nudgenet.playground.tab import Answer, Tab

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
_ACTIONS: dict[str, tuple[Callable[[Tab, Any], Answer], Any]] = {
    "build": (Tab.build, messages.Build),
    "look": (Tab.look, messages.View),
    "train": (Tab.train, messages.Train),
    "step": (Tab.step, messages.Step),
    "set_weight": (Tab.set_weight, messages.SetWeight),
    "take_home": (Tab.take_home, None),
}
_encode = msgspec.json.Encoder(enc_hook=lambda array: array.tolist()).encode


def _json(answer: Answer, status: int = 200) -> Response:
    return Response(_encode(answer), status, media_type="application/json")


def _route(path: str, method: str, respond: Callable[[Request], Awaitable[Response]]) -> Route:
    """A route for this machine's own page alone, which answers a mistake with its message."""

    async def guarded(request: Request) -> Response:
        # Another site can reach this port through the user's browser, but not under these names.
        host = request.headers.get("host", "")
        is_own = request.headers.get("origin") in (None, f"http://{host}")
        if not is_own or host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            return _json({"error": "The playground answers only its own page."}, 403)
        try:
            return await respond(request)
        except (NudgeError, msgspec.DecodeError) as error:
            return _json({"error": str(error)}, 400)

    return Route(path, guarded, methods=[method])


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > messages.MAX_UPLOAD_BYTES:
            raise NudgeError(
                f"The page takes files of up to {messages.MAX_UPLOAD_BYTES // 10**6} MB. "
                "Open a larger one with: nudgenet playground FILE"
            )
    return bytes(body)


def _file_route(path: str, file: Path) -> Route:
    content = file.read_bytes()

    async def respond(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=_MEDIA_TYPES[file.suffix])

    return _route(path, "GET", respond)


class _Api:
    def __init__(self, own: Source | None) -> None:
        self._own = own
        self._tabs: dict[str, Tab] = {}  # The one unused for longest comes first.

    async def _in_tab(self, request: Request, act: Callable[[Tab], Answer]) -> Response:
        """Work on another thread, so that a slow request holds up no other tab."""
        name = request.path_params["tab"]
        tab = self._tabs.pop(name, None) or Tab(self._own)
        self._tabs[name] = tab
        if len(self._tabs) > MAX_TABS:
            del self._tabs[next(iter(self._tabs))]

        def locked() -> Response:
            with tab.lock:
                return _json(act(tab))

        return await run_in_threadpool(locked)

    async def act(self, request: Request) -> Response:
        if request.path_params["action"] not in _ACTIONS:
            return _json({"error": "The playground has no such action."}, 404)
        method, kind = _ACTIONS[request.path_params["action"]]
        message = msgspec.json.decode(await _body(request), type=kind)

        def act(tab: Tab) -> Answer:
            if not tab.is_built and method is not Tab.build:
                raise NudgeError("The server no longer has this tab's network. Reset to go on.")
            return method(tab, message)

        return await self._in_tab(request, act)

    async def upload(self, request: Request) -> Response:
        name, content = request.query_params.get("name", "table"), await _body(request)
        return await self._in_tab(request, lambda tab: tab.upload(name, content))

    async def close(self, request: Request) -> Response:
        self._tabs.pop(request.path_params["tab"], None)
        return _json({})

    async def compare(self, request: Request) -> Response:
        message = msgspec.json.decode(await _body(request), type=messages.Compare)
        return _json(await run_in_threadpool(compare, message))


def create_app(own: Source | None = None) -> Starlette:
    """Every file is read now, so no request can name one."""
    api, page = _Api(own), Path(__file__).with_name("page")
    files = [file for file in page.iterdir() if file.suffix in _MEDIA_TYPES]
    return Starlette(
        routes=[
            _file_route("/", page / "index.html"),
            *(_file_route(f"/{file.name}", file) for file in files),
            _route("/api/{tab}/compare", "POST", api.compare),
            _route("/api/{tab}/upload", "POST", api.upload),
            _route("/api/{tab}/close", "POST", api.close),
            _route("/api/{tab}/{action}", "POST", api.act),
        ]
    )


def _warm_up() -> None:
    """Compile or load the kernels now, so that the page never waits for them."""
    setup = messages.Setup("xor", 0, 0.2, (2,), "tanh", "mse", 0)
    Tab(None).build(messages.Build(setup, messages.View(0.1)))


def serve(own: Source | None, port: int, on_ready: Callable[[str], object]) -> None:
    """Serve on the loopback address until interrupted. Port 0 takes any that is free."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise NudgeError(f"Port {port} is not free to use. Choose another with --port.") from error
    with listener:
        # Without this, each small answer can wait 40 ms for the one before to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _warm_up()
        config = uvicorn.Config(create_app(own), log_level="warning", lifespan="off", ws="none")
        on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}/{'?table=own' if own else ''}")
        uvicorn.Server(config).run([listener])

"""The client's side of WS /v1/stream."""

import json
import struct
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from socket import SHUT_RDWR, SocketType
from typing import Any

from signgloss.errors import ServiceError
from signgloss.results import Update
from signgloss.video.stream import Picture, as_file

PATH = "/v1/stream"
TIME = struct.Struct(">d")


def stream(
    url: str,
    hello: dict[str, Any],
    frames: Iterable[tuple[float, Picture]],
    as_error: Callable[[dict[str, Any]], Exception],
    timeout: float | None,
) -> Generator[Update]:
    """Frames are sent by another thread, so that updates arrive while a camera is waited for.

    After `too_fast` the service stops reading for a while, which holds that thread back.
    """
    from websockets.exceptions import ConnectionClosed, WebSocketException
    from websockets.sync.client import connect

    failures: list[BaseException] = []

    def send_frames() -> None:
        try:
            for time, picture in frames:
                socket.send(TIME.pack(time) + as_file(picture))
            socket.send('{"type": "end"}')
        except ConnectionClosed:
            pass  # The service's last message says why.
        except BaseException as error:
            failures.append(error)
            _shut(socket.socket)

    try:
        # A pong would wait behind frames that are not read yet.
        with connect(url, compression=None, ping_interval=None) as socket, _cut_off(socket.socket):
            socket.send(json.dumps(hello, ensure_ascii=False))
            for message in map(json.loads, iter(lambda: socket.recv(timeout), None)):
                if message["type"] == "error":
                    raise as_error(message["problem"])
                if message["type"] == "ready":
                    threading.Thread(target=send_frames, daemon=True).start()
                elif message["type"] == "too_fast":
                    warnings.warn(message["detail"], stacklevel=2)
                elif message["type"] == "update":
                    yield (update := Update.model_validate(message))
                    if update.done:
                        return
    except (OSError, WebSocketException) as error:
        raise failures[0] if failures else ServiceError(f"no answer from {url}: {error}") from None


@contextmanager
def _cut_off(connection: SocketType) -> Iterator[None]:
    """A polite close would wait for the sending thread, which may be blocked for good."""
    try:
        yield
    except BaseException:
        _shut(connection)
        raise


def _shut(connection: SocketType) -> None:
    with suppress(OSError):
        connection.shutdown(SHUT_RDWR)

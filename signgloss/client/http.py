"""Recognition by a signgloss service, with the results and errors of `Recognizer`."""

import os
import re
import tempfile
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import urlencode

import httpx
from pydantic import BaseModel, ValidationError

from signgloss import errors
from signgloss.client import websocket
from signgloss.client.retries import PASSING_STATUSES, RETRY_FOR, Retries
from signgloss.options import LISTS, Options, StreamOptions
from signgloss.results import ModelInfo, ModelList, Result, Update
from signgloss.video import Source
from signgloss.video.decoding import is_folder, named_errors, open_seekable
from signgloss.video.frame_folder import folder_rate, pack_folder
from signgloss.video.limits import Limits
from signgloss.video.stream import Picture

_FIRST_ANSWER_SECONDS = 15
# Proxies refuse a URL of a few thousand characters.
_LONGEST_QUERY = 2000
_ERRORS = {
    errors.problem_type(error): error
    for error in (*errors.SignglossError.__subclasses__(), *errors.VideoError.__subclasses__())
}


class _Problem(BaseModel):
    type: str
    detail: str

    def as_error(self) -> errors.SignglossError:
        return _ERRORS.get(self.type, errors.ServiceError)(self.detail)


def checked_key(key: str) -> str:
    """A key read from a file often ends in a newline."""
    if not re.fullmatch("[!-~]+", key.strip()):
        raise errors.OptionError("an API key is ASCII letters, digits and marks, with no spaces")
    return key.strip()


def _long_lists(parameters: dict[str, Any]) -> dict[str, str]:
    """Those that do not fit in a URL, as fields of a form."""
    lists = {name: parameters[name] for name in LISTS.values() if name in parameters}
    # No item is shorter than a character, so the first few tell.
    query = urlencode({name: items[:_LONGEST_QUERY] for name, items in lists.items()}, doseq=True)
    if len(query) <= _LONGEST_QUERY:
        return {}
    return {name: "\n".join(items) for name, items in lists.items()}


class Client:
    """`model` names a served model; the default is the first. Threads can share a client.

    A request that finds the service busy, or loses it, is sent again until the waits in between
    would pass `retry_for` seconds. `api_key` defaults to SIGNGLOSS_API_KEY. Of `limits`, the
    pixels apply to folders of frames, which are decoded here; the service has its own.
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float = 3600,
        retry_for: float = RETRY_FOR,
        limits: Limits | None = None,
    ) -> None:
        self._model, self._limits = model, limits or Limits()
        self._retries = Retries(retry_for)
        key = os.environ.get("SIGNGLOSS_API_KEY") if api_key is None else api_key
        self._key = key and checked_key(key)
        headers = {"Authorization": f"Bearer {self._key}"} if key else {}
        try:
            waits = httpx.Timeout(timeout, connect=10)
            self._http = httpx.Client(base_url=url, headers=headers, timeout=waits)
        except httpx.InvalidURL as error:
            raise errors.OptionError(f"{url!r} is not a URL: {error}") from None

    def recognize(self, video: Source, **keywords: Any) -> Result:
        """Recognise a path (a file or a folder of frames), a file object or bytes."""
        options = Options.checked(**keywords)
        params = self._parameters(options)
        with ExitStack() as stack, named_errors():
            if is_folder(video):
                file = stack.enter_context(tempfile.TemporaryFile())
                pack_folder(Path(video), folder_rate(options), file, self._limits)
                video = file
            body = open_seekable(video, stack)
            if form := _long_lists(params):
                query = {name: value for name, value in params.items() if name not in form}
                files = {"video": ("video", body)}
                return self._ask(
                    Result, "POST", "/v1/recognize", params=query, data=form, files=files
                )
            return self._ask(Result, "POST", "/v1/recognize", body, params=params)

    def stream(self, frames: Iterable[tuple[float, Picture]], **keywords: Any) -> Generator[Update]:
        """Recognise (seconds, picture) pairs as they come. A stream is never retried."""
        url = f"ws{str(self._http.base_url).removeprefix('http').rstrip('/')}{websocket.PATH}"
        hello = {"key": self._key, **self._parameters(StreamOptions.checked(**keywords))}
        return websocket.stream(
            url, hello, frames, lambda found: _Problem(**found).as_error(), self._http.timeout.read
        )

    def models(self) -> list[ModelInfo]:
        """What the service offers, its default first."""
        # Some other program's port may accept the connection and never answer.
        timeout = self._http.timeout if self._retries.works else _FIRST_ANSWER_SECONDS
        return self._ask(ModelList, "GET", "/v1/models", timeout=timeout).models

    def served(self) -> ModelInfo:
        """The model that this client's requests go to now."""
        models = self.models()
        for info in models:
            if not self._model or info.name == self._model:
                return info
        names = ", ".join(info.name for info in models)
        raise errors.ModelError(f"no model is named {self._model!r}; served: {names}")

    def close(self) -> None:
        self._retries.stop()
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _parameters(self, options: Options) -> dict[str, Any]:
        """Without defaults, so that an older service is sent no option that it does not know."""
        given = options.model_dump(by_alias=True, exclude_defaults=True, exclude={"fps"})
        given |= {"crop": options.crop and str(options.crop), "model": self._model}
        return {name: value for name, value in given.items() if value is not None}

    def _ask[Answer: BaseModel](
        self,
        answer: type[Answer],
        method: str,
        path: str,
        body: IO[bytes] | None = None,
        **request: Any,
    ) -> Answer:
        def send() -> httpx.Response:
            if body is not None:
                body.seek(0)
            return self._http.request(method, path, content=body, **request)

        url = self._http.base_url
        try:
            response = self._retries.send(send)
        except httpx.HTTPError as error:
            raise errors.ServiceError(f"no answer from {url}: {error}") from None
        try:
            if response.is_success:
                return answer.model_validate_json(response.content)
            problem = _Problem.model_validate_json(response.content)
        except ValidationError:
            status = response.status_code
            how = (
                response.reason_phrase
                if status in PASSING_STATUSES
                else "and not as a signgloss service does"
            )
            raise errors.ServiceError(f"{url} answered {status}, {how}") from None
        raise problem.as_error()

"""Recognition by a signgloss service, with the results and errors of `Recognizer`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import httpx
from pydantic import BaseModel, ValidationError

from signgloss.model import errors
from signgloss.model.options import Keywords, Options
from signgloss.model.result import ModelInfo, ModelList, Result
from signgloss.model.video import Source
from signgloss.model.video.decoding import is_folder, named_errors, open_seekable
from signgloss.model.video.frame_folder import pack_folder

Answer = TypeVar("Answer", bound=BaseModel)

_ERRORS = {
    errors.problem_type(error): error
    for error in (*errors.SignglossError.__subclasses__(), *errors.VideoError.__subclasses__())
}


class _Problem(BaseModel):
    type: str
    detail: str


class Client:
    """`model` names a served model; the default is the first. Threads can share a client."""

    def __init__(self, url: str, model: str | None = None, *, timeout: float = 3600) -> None:
        self._model = model
        try:
            self._http = httpx.Client(base_url=url, timeout=httpx.Timeout(timeout, connect=10))
        except httpx.InvalidURL as error:
            raise errors.OptionError(f"{url!r} is not a URL: {error}") from None

    def recognize(self, video: Source, **keywords: Unpack[Keywords]) -> Result:
        """Recognise a path (a file or a folder of frames), a file object or bytes."""
        options = Options.checked(**keywords)
        query = {**dict(options), "fps": None, "model": self._model}
        params = {name: str(value) for name, value in query.items() if value is not None}
        with ExitStack() as stack, named_errors():
            if is_folder(video):
                file = stack.enter_context(tempfile.TemporaryFile())
                pack_folder(Path(video), options.fps or self._served().input.fps, file)
                video = file
            body = open_seekable(video, stack)
            body.seek(0)
            return self._ask(Result, "POST", "/v1/recognize", params=params, content=body)

    def models(self) -> list[ModelInfo]:
        """What the service offers, its default first."""
        return self._ask(ModelList, "GET", "/v1/models").models

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _served(self) -> ModelInfo:
        # An unknown name is left for the service to refuse.
        models = self.models()
        return next((info for info in models if info.name == self._model), models[0])

    def _ask(self, answer: type[Answer], method: str, path: str, **request: Any) -> Answer:
        url = self._http.base_url
        try:
            response = self._http.request(method, path, **request)
        except httpx.HTTPError as error:
            raise errors.ServiceError(f"no answer from {url}: {error}") from None
        try:
            if response.is_success:
                return answer.model_validate_json(response.content)
            problem = _Problem.model_validate_json(response.content)
        except ValidationError:
            raise errors.ServiceError(
                f"{url} answered {response.status_code}, and not as a signgloss service does"
            ) from None
        raise _ERRORS.get(problem.type, errors.ServiceError)(problem.detail)

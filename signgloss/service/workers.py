"""Running admitted recognitions off the event loop."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

from starlette.requests import ClientDisconnect

from signgloss.errors import DeviceError, OptionError
from signgloss.machine import usable_cores
from signgloss.model.meter import Meter
from signgloss.model.recognizer import Recognizer
from signgloss.options import Options
from signgloss.service.logs import log
from signgloss.service.metrics import Metrics
from signgloss.service.models import Models
from signgloss.service.problems import UnavailableError, is_shortage
from signgloss.service.settings import Settings

_TURN_SECONDS = 5


class Workers:
    """A thread for each. They share the encoder, since each keeps few chunks in its queue."""

    def __init__(self, models: Models, metrics: Metrics, settings: Settings) -> None:
        self.models, self.metrics, self._widest = models, metrics, settings.max_beam_width
        self._pool = ThreadPoolExecutor(settings.max_requests, "signgloss-request")
        self._turns = asyncio.Semaphore(usable_cores())

    def check(self, options: Options) -> None:
        if max(options.beam_width, options.top_k) > self._widest:
            raise OptionError(f"beam_width and top_k are at most {self._widest} here")

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """More open videos than keep the cores busy would only take memory, so the rest wait.

        A long video passes its turn on and keeps running, so that short ones are not held up.
        """
        await self._turns.acquire()
        with ExitStack() as held:
            held.callback(self._turns.release)
            held.callback(asyncio.get_running_loop().call_later(_TURN_SECONDS, held.close).cancel)
            yield

    async def run[Outcome](
        self, work: Callable[[], Outcome], recognizer: Recognizer, meter: Meter
    ) -> Outcome:
        def guarded() -> Outcome:
            meter.lap("upload")
            try:
                return work()
            except DeviceError as error:
                if is_shortage(error):
                    raise
                log.error(f"the runtime failed: {error}")
                self.models.examine(recognizer)
                raise UnavailableError("the runtime failed; the log has the cause") from None
            finally:
                self.metrics.count_work(recognizer.info, meter)

        return await self.call(guarded)

    async def call[Outcome](self, work: Callable[[], Outcome]) -> Outcome:
        """For a request that holds a slot, so a thread is free."""

        def until_cancelled() -> Outcome:
            try:
                return work()
            except CancelledError:
                raise ClientDisconnect from None

        running = self._pool.submit(contextvars.copy_context().run, until_cancelled)
        return await asyncio.wrap_future(running)

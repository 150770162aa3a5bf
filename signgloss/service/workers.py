"""Running admitted recognitions off the event loop."""

import asyncio
import contextvars
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor

from starlette.requests import ClientDisconnect

from signgloss.errors import DeviceError, OptionError
from signgloss.machine import trim_heap
from signgloss.model.meter import Meter
from signgloss.model.recognizer import Recognizer
from signgloss.options import Options
from signgloss.service.logs import log
from signgloss.service.metrics import Metrics
from signgloss.service.models import Models
from signgloss.service.problems import UnavailableError, is_shortage
from signgloss.service.settings import Settings

_TRIM_AFTER_SECONDS = 2


class Workers:
    """A thread for each. They share the encoder, since each keeps few chunks in its queue."""

    def __init__(self, models: Models, metrics: Metrics, settings: Settings) -> None:
        self.models, self.metrics, self._widest = models, metrics, settings.max_beam_width
        self._pool = ThreadPoolExecutor(settings.max_requests, "signgloss-request")

    def check(self, options: Options) -> None:
        if max(options.beam_width, options.top_k) > self._widest:
            raise OptionError(f"beam_width and top_k are at most {self._widest} here")

    async def run[Outcome](
        self, work: Callable[[], Outcome], recognizer: Recognizer, meter: Meter
    ) -> Outcome:
        def guarded() -> Outcome:
            meter.lap("upload")
            began = time.perf_counter()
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
                # A video leaves gaps in the heap. Shorter work would notice filling them again.
                if time.perf_counter() - began > _TRIM_AFTER_SECONDS:
                    trim_heap()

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

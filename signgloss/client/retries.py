"""When a request is worth sending again, and after how long."""

import math
import threading
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz

import httpx
from tenacity import RetryCallState, Retrying, wait_exponential, wait_random

RETRY_FOR = 60.0

# Busy, or a proxy whose replica has gone.
PASSING_STATUSES = (429, 502, 503, 504)
_DROPPED = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)
_UNREACHABLE = (httpx.ConnectError, httpx.ConnectTimeout)
_FIRST_CONTACT_ATTEMPTS = 3
_backoff = wait_exponential(multiplier=0.1, max=5) + wait_random(0, 0.2)


class Retries:
    """One client's policy. A request waits `retry_for` seconds at most, in all."""

    def __init__(self, retry_for: float) -> None:
        self._retry_for = retry_for
        # An address gets patience only once it has worked, so a wrong one fails promptly.
        self.works = False
        self._stopped = threading.Event()

    def send(self, request: Callable[[], httpx.Response]) -> httpx.Response:
        """The last attempt's response, or its error."""
        retrying = Retrying(
            retry=self._may_pass,
            wait=lambda state: (_retry_after(state) or 0) + _backoff(state),
            stop=self._spent,
            sleep=self._sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        response = retrying(request)
        if response.is_success:
            self.works = True
        return response

    def stop(self) -> None:
        """End every wait, now and later."""
        self._stopped.set()

    def _may_pass(self, state: RetryCallState) -> bool:
        assert state.outcome
        if error := state.outcome.exception():
            return isinstance(error, _DROPPED + _UNREACHABLE if self.works else _DROPPED)
        return state.outcome.result().status_code in PASSING_STATUSES

    def _spent(self, state: RetryCallState) -> bool:
        # Tenacity's own limit on time would count the minutes that a long video takes.
        if state.idle_for + state.upcoming_sleep > self._retry_for:
            return True
        invited = _retry_after(state) is not None
        return not (self.works or invited) and state.attempt_number >= _FIRST_CONTACT_ATTEMPTS

    def _sleep(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise httpx.RequestError("the client was closed")


def _retry_after(state: RetryCallState) -> float | None:
    """The seconds that the response asked for, as a number or a date (RFC 9110, 10.2.3)."""
    if not state.outcome or state.outcome.failed:
        return None
    value = state.outcome.result().headers.get("Retry-After", "")
    try:
        seconds = mktime_tz(date) - time.time() if (date := parsedate_tz(value)) else float(value)
    except ValueError, OverflowError:
        return None
    return None if math.isnan(seconds) else max(0, seconds)

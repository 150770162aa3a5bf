"""Logs as JSON lines, or as plain lines for a person at a terminal."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from signgloss.model.meter import Meter
from signgloss.results import ModelInfo

log = logging.getLogger("signgloss")
request_id: ContextVar[str] = ContextVar("request_id", default="")


class _Formatter(logging.Formatter):
    def __init__(self, *, plain: bool) -> None:
        super().__init__()
        self._plain = plain

    def format(self, record: logging.LogRecord) -> str:
        fields = {"request_id": request_id.get()} if request_id.get() else {}
        fields |= getattr(record, "fields", {})
        trace = {"trace": self.formatException(record.exc_info)} if record.exc_info else {}
        level, message = record.levelname.lower(), record.getMessage()
        if self._plain:
            line = " ".join([f"{level}: {message}", *(f"{k}={v}" for k, v in fields.items())])
            return "\n".join([line, *trace.values()])
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": time, "level": level, "message": message, **fields, **trace})


def log_request(
    route: str, status: int, seconds: float, model: ModelInfo | None, meter: Meter | None
) -> None:
    fields = {"route": route, "status": status, "seconds": round(seconds, 3)}
    if model and meter:
        fields |= {"model": model.name, "version": model.version, "frames": meter.frames}
    log.info("request", extra={"fields": fields})


def start_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(plain=sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=logging.INFO)
    # With its access log off, uvicorn still writes each WebSocket's client and query here.
    logging.getLogger("uvicorn.error").addFilter(lambda line: '"WebSocket ' not in str(line.msg))
    # Its complaints quote bytes of the upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)

"""Prometheus metrics. No label holds anything that a client chose."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from signgloss.model.meter import Meter
from signgloss.results import ModelId, Result
from signgloss.service.middleware.admission import Admission
from signgloss.service.models import Models

_BY_MODEL = ["model", "version"]
_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self, models: Models, admission: Admission) -> None:
        self._models, self._admission = models, admission
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"signgloss_{name}", meaning, [*labels, *_BY_MODEL], registry=registry)

        self._requests = counter("requests", "Requests answered.", "route", "status")
        self._frames = counter("frames", "Frames read, at the model's rate.")
        self._encoded = counter("frames_encoded", "Those that the cascade did not skip.")
        self._stages = counter("stage_seconds", "Time that requests spent in each stage.", "stage")
        self._results = counter("results", "Results, by whether they were uncertain.", "uncertain")
        self._seconds = Histogram(
            "signgloss_request_seconds",
            "Time to answer a recognition, upload included.",
            _BY_MODEL,
            buckets=_SECONDS,
            registry=registry,
        )

    def count_request(
        self, route: str, status: int, model: ModelId | None, seconds: float | None
    ) -> None:
        labels = (model.name, model.version) if model else ("", "")
        self._requests.labels(route, status, *labels).inc()
        if model and status == 200 and seconds is not None:
            self._seconds.labels(*labels).observe(seconds)

    def count_work(self, model: ModelId, meter: Meter) -> None:
        self._frames.labels(model.name, model.version).inc(meter.frames)
        self._encoded.labels(model.name, model.version).inc(meter.encoded)
        for stage, seconds in list(meter.seconds.items()):
            self._stages.labels(stage, model.name, model.version).inc(seconds)

    def count_result(self, result: Result) -> None:
        model = result.model
        self._results.labels(str(result.uncertain).lower(), model.name, model.version).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        admission = self._admission
        for name, meaning, value in (
            ("queue_requests", "Admitted requests, uploading or running.", admission.requests),
            ("queue_running", "Those that hold a slot.", len(admission.running)),
            ("queue_slots", "The most that run at once.", admission.slots),
            ("spool_bytes", "Space held for their uploads.", admission.spooled),
        ):
            yield GaugeMetricFamily(f"signgloss_{name}", meaning, value)
        served = GaugeMetricFamily(
            "signgloss_model_info", "Served now.", labels=[*_BY_MODEL, "device", "precision"]
        )
        for info in (recognizer.info for recognizer in self._models.served.values()):
            served.add_metric([info.name, info.version, info.device, info.precision], 1)
        refused = GaugeMetricFamily(
            "signgloss_model_refused", "Deployed, but cannot be loaded.", labels=_BY_MODEL
        )
        for name_and_version in self._models.refused:
            refused.add_metric(name_and_version, 1)
        yield from (served, refused)

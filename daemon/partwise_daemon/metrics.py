"""The daemon's status as Prometheus metrics."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector, RestrictedRegistry

from partwise_learner.errors import BadSettings

from .wire.replies import ModelInfo, Status

_MODEL_COUNTERS = {
    "learned": ("images_learned", "Images learned"),
    "matched": ("images_matched", "Images matched"),
    "odd": ("odd_verdicts", "Images and objects called odd, and unknown views"),
}
_MODEL_GAUGES = {
    "images": "Images that the model has learned",
    "frozen": "1 if the model only matches",
    "converged": "1 if the model has converged",
    "drifting": "1 if the stream has changed",
}


@contextlib.contextmanager
def serving_metrics(status: Callable[[], Status], port: int) -> Iterator[str]:
    """Serve on loopback, since HTTP has no keys, and yield the address."""
    try:
        server, _ = start_http_server(port, "127.0.0.1", _Scrapes(status))
    except (OSError, OverflowError) as error:
        raise BadSettings(f"cannot serve metrics on port {port}: {error}") from None
    with server:
        try:
            yield f"http://127.0.0.1:{server.server_port}/metrics"
        finally:
            server.shutdown()


class _Scrapes(CollectorRegistry):
    """Registers anew for each scrape, since `?name[]=` finds only the names seen at registration."""

    def __init__(self, status: Callable[[], Status]) -> None:
        super().__init__()
        self._status = status

    def collect(self) -> Iterable[Metric]:
        return self._current().collect()

    def restricted_registry(self, names: Iterable[str]) -> RestrictedRegistry:
        return self._current().restricted_registry(names)

    def _current(self) -> CollectorRegistry:
        registry = CollectorRegistry(auto_describe=True)
        registry.register(_StatusCollector(self._status()))
        ProcessCollector(registry=registry)
        return registry


class _StatusCollector(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield from _model_metrics(status.models)

        rejections = CounterMetricFamily("partwise_rejections", "Requests refused", labels=["code"])
        for code, count in status.rejections.items():
            rejections.add_metric([code], count)
        yield rejections

        bounds = [*map(str, status.latency.bounds), "+Inf"]
        buckets = list(zip(bounds, itertools.accumulate(status.latency.counts), strict=True))
        yield HistogramMetricFamily(
            "partwise_latency_seconds", "From an image's arrival to its reply", buckets, status.latency.total
        )
        for name, meaning, value in (
            ("queued_images", "Images that wait their turn", status.queued),
            ("queued_bytes", "Size of the images not yet journalled", status.queued_bytes),
            ("journalled_images", "Images since their model's last checkpoint", status.journalled),
            ("set_aside_images", "Images whose learning crashed", len(status.set_aside)),
            ("disk_bytes", "Size of the state, with the record", status.disk_bytes),
            ("record_bytes", "Size of the record of verdicts", status.record_bytes),
            (
                "storage_failing",
                "1 while the state or record cannot be written",
                status.storage_error is not None,
            ),
        ):
            yield GaugeMetricFamily(f"partwise_{name}", meaning, value)


def _model_metrics(models: list[ModelInfo]) -> Iterator[Metric]:
    for name, (metric, meaning) in _MODEL_COUNTERS.items():
        counter = CounterMetricFamily(f"partwise_{metric}", meaning, labels=["model"])
        for model in models:
            counter.add_metric([model.name], getattr(model, name))
        yield counter
    for name, meaning in _MODEL_GAUGES.items():
        gauge = GaugeMetricFamily(f"partwise_model_{name}", meaning, labels=["model"])
        for model in models:
            gauge.add_metric([model.name], getattr(model, name))
        yield gauge
    measures = GaugeMetricFamily(
        "partwise_model_measure", "Figures of the history", labels=["model", "measure"]
    )
    for model in models:
        for name, value in model.measures.items():
            measures.add_metric([model.name, name], value)
    yield measures

"""Prometheus metrics. No label holds anything that a caller wrote."""

from collections.abc import Iterable, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest

from rxnpkg.inference.answers import Answer
from rxnpkg.inference.lineup import Model


class Metrics:
    """One gateway replica's."""

    def __init__(self, replica: str) -> None:
        self._replica = replica
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("rxn_requests", "API requests", ["route", "status"], registry=registry)
        self._seconds = Histogram("rxn_request_seconds", "Time to answer", ["route"], registry=registry)
        self._reactions = Counter("rxn_reactions", "Reactions", ["family", "outcome"], registry=registry)
        self._models = Gauge("rxn_model", "1 for each model being served", ["model", "task"], registry=registry)
        self.problems = Gauge("rxn_models_failing", "Promoted models that do not load", registry=registry)

    def request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def answered(self, answers: Iterable[Answer]) -> None:
        for answer in answers:
            outcome = "error" if answer["error"] else "in_domain" if answer["in_domain"] else "outside"
            self._reactions.labels(answer["family"] or "", outcome).inc()

    def serving(self, models: Sequence[Model]) -> None:
        self._models.clear()
        for model in models:
            self._models.labels(model.label, model.task).set(1)

    def collect(self) -> list[Metric]:
        metrics = list(self._registry.collect())
        for metric in metrics:
            kept = [sample for sample in metric.samples if not sample.name.endswith("_created")]
            metric.samples = [s._replace(labels=s.labels | {"replica": self._replica}) for s in kept]
        return metrics


class _Merged:
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._by_name: dict[str, Metric] = {}
        for metric in metrics:
            if (first := self._by_name.setdefault(metric.name, metric)) is not metric:
                first.samples += metric.samples

    def collect(self) -> Iterable[Metric]:
        return self._by_name.values()


def exposition(metrics: Iterable[Metric]) -> bytes:
    """The metrics of several replicas, in Prometheus's text format."""
    return generate_latest(_Merged(metrics))

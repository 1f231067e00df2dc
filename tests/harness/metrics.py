"""Reads Prometheus's text format."""

import re

SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Metrics:
    """One scrape."""

    def __init__(self, text: str) -> None:
        self.samples = [
            (name, dict(LABEL.findall(labels)), float(value))
            for name, labels, value in SAMPLE.findall(text)
        ]

    def total(self, name: str, **labels: str) -> float:
        """The sum of the series that match. There must be one at least."""
        values = [
            value
            for found, has, value in self.samples
            if found == name and labels.items() <= has.items()
        ]
        if not values:
            raise KeyError(f"no series {name} {labels}")
        return sum(values)

    def pool(self, pool: str, name: str, **labels: str) -> float:
        return self.total(f"sluice_pool_{name}", pool=pool, **labels)

    def unbalanced_pools(self) -> list[str]:
        """Pools that break: submitted = rejected + finished + queue_depth + running_jobs."""
        parts = ("rejected_total", "finished_total", "queue_depth", "running_jobs")
        return [
            labels["pool"]
            for name, labels, value in self.samples
            if name == "sluice_pool_submitted_total"
            and value != sum(self.pool(labels["pool"], part) for part in parts)
        ]

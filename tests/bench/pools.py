"""The case that measures the pool library alone."""

import statistics
from functools import partial
from pathlib import Path

from tests.bench.programs import BUILT, rate
from tests.bench.report import in_turn, show_ratio


def pool(_scratch: Path) -> None:
    """empty tasks, 1 producer, 2 threads"""
    built = partial(rate, BUILT / "pool_bench")
    rates = in_turn(
        {
            "sluice": partial(built, "sluice"),
            "oneTBB": partial(built, "tbb"),
            "folly": partial(rate, BUILT / "folly_bench"),
            "Asio": partial(built, "asio"),
            "sluice in batches": partial(built, "sluice-batch"),
            "JDK": partial(rate, "java", Path(__file__).with_name("PoolBench.java")),
        },
        "tasks/s",
    )
    fastest = max(("oneTBB", "folly", "Asio"), key=lambda name: statistics.median(rates[name]))
    show_ratio(rates, "sluice", fastest, at_least=2)
    show_ratio(rates, "sluice in batches", "JDK", at_least=2)

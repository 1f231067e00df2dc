"""Takes measurements in turn, and prints them beside their targets."""

import statistics
from collections.abc import Callable, Mapping, Sequence

ROUNDS = 5


def print_heading(name: str, text: str) -> None:
    print(f"\n{name}: {text}", flush=True)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def show(
    label: str,
    values: Sequence[float],
    unit: str,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    median = statistics.median(values)
    line = f"  {label:<34}{figure(median):>11} {unit:<8}"
    if len(values) > 1:
        line += f"({figure(min(values))} to {figure(max(values))})"
    if at_least is not None:
        line += f"  target {at_least:g} or more: {'met' if median >= at_least else 'MISSED'}"
    if at_most is not None:
        line += f"  target {at_most:g} or less: {'met' if median <= at_most else 'MISSED'}"
    print(line, flush=True)


def in_turn(contenders: Mapping[str, Callable[[], float]], unit: str) -> dict[str, list[float]]:
    """Measures each contender once a round, so that a slow spell of the machine hits them all."""
    results: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, measure in contenders.items():
            results[name].append(measure())
    for name, values in results.items():
        show(name, values, unit)
    return results


def show_ratio(
    results: Mapping[str, Sequence[float]], ours: str, theirs: str, **target: float
) -> None:
    ratios = [a / b for a, b in zip(results[ours], results[theirs], strict=True)]
    show(f"{ours} / {theirs}", ratios, "x", **target)


def require(condition: object, what: str) -> None:
    """A figure counts only if the work behind it was really done."""
    if not condition:
        raise RuntimeError(f"the measurement is void: {what}")

"""Which arm earns more for each user, with an interval that allows a look every day.

The interval is an asymptotic confidence sequence (Waudby-Smith et al., 2021): with m buyers so far,

    difference ± standard error · √((1 + 1/(mρ)) · (ln(1 + mρ) + 2 ln(1/α)))

It holds at all times at once. α is shared out among the pairs of arms.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from easerve.arrays import Array

ALPHA, RHO = 0.05, 0.01  # that ρ makes it narrowest at about a thousand buyers
CAP = 0.95  # each user counts for at most this quantile of the buyers, of all arms together
FEWEST_BUYERS = 30
SMALLEST_LIFT = 0.05  # that is worth waiting for
UNLIKELY_SPLIT = 1e-4


class Lift(NamedTuple):
    """Of the best arm over the next best, as shares of that one. None stands for no bound."""

    best: str
    over: str
    estimate: float | None
    low: float | None
    high: float | None


class Verdict(NamedTuple):
    winner: str | None
    summary: str
    lift: Lift | None = None
    is_split_right: bool = True


def capped(outcomes: dict[str, Array]) -> dict[str, Array]:
    every = np.concatenate(list(outcomes.values()))
    cap = np.quantile(every[every > 0], CAP, method="lower") if every.any() else 0
    return {arm: np.minimum(values, cap) for arm, values in outcomes.items()}


def verdict_of(
    outcomes: dict[str, Array], shares: dict[str, float], days: float, what: str = "revenue"
) -> Verdict:
    """`outcomes` holds, for each arm, a value for each user."""
    counts = np.array([len(values) for values in outcomes.values()])
    expected = counts.sum() * np.array([shares[arm] for arm in outcomes]) / sum(shares.values())
    if (
        counts.any()
        and chdtrc(len(counts) - 1, ((counts - expected) ** 2 / expected).sum()) < UNLIKELY_SPLIT
    ):
        split = ", ".join(
            f"{count:,} in {arm}" for arm, count in zip(outcomes, counts, strict=True)
        )
        summary = (
            f"The users are not split as was asked ({split}), so the result cannot be trusted: "
            "look for a cache or a bot that favours one arm, and start again."
        )
        return Verdict(None, summary, None, False)
    outcomes = capped(outcomes)
    buyers = sum(np.count_nonzero(values) for values in outcomes.values())
    if buyers < FEWEST_BUYERS or counts.min() < 2:
        wait = (
            f", in {_about(days * (FEWEST_BUYERS / buyers - 1))}"
            if 3 <= buyers < FEWEST_BUYERS
            else ""
        )
        return Verdict(
            None,
            f"It is too early: {buyers} of the {FEWEST_BUYERS} buyers for a first reading{wait}.",
        )
    alpha = ALPHA / len(list(combinations(outcomes, 2)))
    best, *others = sorted(outcomes, key=lambda arm: -outcomes[arm].mean())
    pairs: dict[str, _Pair] = {arm: _Pair(outcomes[best], outcomes[arm], alpha) for arm in others}
    pair = pairs[others[0]]
    lift = Lift(best, others[0], *(pair.lift(side * pair.margin()) for side in (0, -1, 1)))
    size = "more" if lift.estimate is None else f"{lift.estimate:.0%} more"
    low = "far less" if lift.low is None else f"{lift.low:+.0%}"
    high = "far more" if lift.high is None else f"{lift.high:+.0%}"
    found = f"{size} {what} for each user than {lift.over} (95% interval: {low} to {high})"
    if all(one.difference > one.margin() for one in pairs.values()):
        return Verdict(best, f"{best} is better: it brings {found}.", lift)
    if all(one.difference + one.margin() < SMALLEST_LIFT * one.mean for one in pairs.values()):
        return Verdict(
            None,
            f"The arms are alike within {SMALLEST_LIFT:.0%}, so keep any: {best} brings {found}.",
            lift,
        )
    growth = max(one.growth_needed() for one in pairs.values())
    wait = f"a difference of this size would show in {_about(days * (growth - 1))}"
    return Verdict(None, f"There is no winner yet: {best} brings {found}, and {wait}.", lift)


class _Pair:
    def __init__(self, first: Array, second: Array, alpha: float) -> None:
        self.difference = float(first.mean() - second.mean())
        self.mean = float(first.mean() + second.mean()) / 2
        both, self._alpha = np.append(first, second), alpha
        apart = first.var(ddof=1) / len(first) + second.var(ddof=1) / len(second)
        # An arm with few buyers so far seems steadier than it is.
        self._variance = max(apart, both.var() * (1 / len(first) + 1 / len(second)))
        self._buyers = max(1, int(np.count_nonzero(both)))

    def margin(self, growth: float = 1) -> float:
        m = RHO * self._buyers * growth
        width = (1 + 1 / m) * (np.log1p(m) + 2 * np.log(1 / self._alpha))
        return float(np.sqrt(width * self._variance / growth))

    def lift(self, shift: float) -> float | None:
        half = (self.difference + shift) / 2
        return 2 * half / (self.mean - half) if abs(half) < self.mean else None

    def growth_needed(self) -> float:
        growth = 1.0
        while (
            self.margin(growth) > max(self.difference, SMALLEST_LIFT * self.mean / 2)
            and growth < 1e6
        ):
            growth *= 1.1
        return growth


def _about(days: float) -> str:
    if days > 365:
        return "over a year at this traffic"
    count = max(1, round(days))
    return f"about {count} more day{'s' * (count > 1)}"

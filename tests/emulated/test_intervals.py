"""Twelve events on six slots, over runs of one second: how often the 95% interval holds the true count.

The truth comes from a counter that the program pins for itself. `pytest -rP` shows the figures.
"""
import json
from dataclasses import dataclass
from statistics import mean, median

import pytest

from emulated.machine import Login, Setup, instruction_events
from harness import NOBODY

# The slow machine makes many runs cheap. No program is steady on it: starting one takes over 1% of the second.
SLOW, FAST = Setup(shift=5), Setup(shift=2)
# The shortest and longest phase in user mode, then in kernel mode, in ms.
STEADY = (1000, 1000, 0, 0)
PHASED = [(20, 20, 20, 20), (40, 40, 40, 40), (20, 60, 20, 60), (100, 300, 100, 300)]


@dataclass
class Estimate:
    holds: bool
    error: float
    width: float


def estimates(machine, period, shapes, runs):
    rotation = ["--multiplex-period", period] if period else []
    user, found = Login(machine, NOBODY), []
    for seed in range(runs):
        result = user.run("hwtally", "stat", "--format", "json", "-e", ",".join(instruction_events(12)), *rotation,
                          "--", "phases", seed + 1, *shapes[seed % len(shapes)])
        truth = int(result.stdout) >> machine.setup.shift
        rows = json.loads(result.stderr)["values"]
        assert [row["status"] for row in rows] == ["estimated"] * 12
        found += [Estimate(row["low"] <= truth <= row["high"], row["value"] / truth - 1,
                           (row["high"] - row["low"]) / truth) for row in rows]
    print(f"held {mean(e.holds for e in found):.1%}, median width {median(e.width for e in found):.2%}, "
          f"widest {max(e.width for e in found):.2%}, mean error {mean(abs(e.error) for e in found):.2%}")
    return found


@pytest.mark.parametrize("period, runs", [(None, 32), ("4ms", 32), ("10ms", 32), ("20ms", 80)])
def test_the_interval_holds_the_truth_through_phases(boot, period, runs):
    """Regular turns of 20 ms would be in step with the first shape of phases."""
    assert mean(estimate.holds for estimate in estimates(boot(SLOW), period, PHASED, runs)) >= 0.9


@pytest.mark.parametrize("period", [None, "4ms"])
def test_the_estimates_have_no_bias(boot, period):
    """Each slice and each turn of ours switches the program out, so time that is miscounted at a switch adds up."""
    assert abs(mean(estimate.error for estimate in estimates(boot(SLOW), period, [STEADY], 4))) < 0.003


@pytest.mark.parametrize("period", [None, "10ms"])
def test_the_interval_is_narrow_on_a_steady_program(boot, period):
    found = estimates(boot(FAST), period, [STEADY], 10)
    assert mean(estimate.holds for estimate in found) >= 0.9
    assert max(estimate.width for estimate in found) < 0.02

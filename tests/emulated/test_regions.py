"""Regions count loops of known length. With -s the first test prints the figures in docs/benchmarks.md."""
from statistics import median

import pytest

from emulated.machine import MOST_OF_OUR_OWN, Login, Setup, instruction_events
from harness import NOBODY
from regions.marked import OUTSIDE, Results

PAPIS_EMPTY_REGION = 236  # instructions between two of PAPI 7.0's reads on this machine
METRIC = "instructions:u"
TWELVE = instruction_events(12)


def stat(guest, metrics, *words, options=()):
    return Results(guest.json("stat", "--per", "region", "-e", ",".join(metrics), *options, "--", "regions", *words))


def surpluses(guest, metrics, lengths, options=()):
    """What regions count beyond their loops: the median of five, as a switch of tasks makes the library read afresh."""
    words = [f"{i}{k}={n}" for i, n in enumerate(lengths) for k in range(5)]
    results = stat(guest, metrics, 1, *words, options=options)
    return [{median(results.value(metric, f"{i}{k}") for k in range(5)) - n for i, n in enumerate(lengths)}
            for metric in metrics]


@pytest.mark.parametrize("uid", [0, NOBODY], ids=["root", "user"])
@pytest.mark.parametrize("user_access", [0, 1])
def test_an_empty_region_counts_less_than_papis_and_a_loop_its_length(boot, user_access, uid):
    guest = Login(boot(Setup(user_access=user_access)), uid)
    for metrics in ([METRIC], [METRIC, "cycles:u", "task-clock", "page-faults"]):
        each = stat(guest, metrics, 2000, "empty=0").value(METRIC, "empty") / 2000
        print(f"\nperf_user_access={user_access}, {len(metrics)} events: an empty region counts {each:.1f}")
        assert 0 < each < PAPIS_EMPTY_REGION
    [[constant]] = surpluses(guest, [METRIC], [2, 2_000, 200_000])
    assert 0 < constant < PAPIS_EMPTY_REGION


def test_nested_regions_add_up(guest):
    results = stat(guest, [METRIC], 100, "outer,3000000", "short=2000", "long=500000")
    assert 0 < results.value(METRIC, "outer/short") - 200_000 < 100 * PAPIS_EMPTY_REGION
    assert 0 < results.value(METRIC, "outer/long") - 50_000_000 < 100 * PAPIS_EMPTY_REGION
    assert 0 < results.value(METRIC, "outer", "own") - 3_000_000 < 200 * MOST_OF_OUR_OWN
    assert results.value(METRIC, "outer") + results.value(METRIC, OUTSIDE, status="partial") == \
        results.value(METRIC, status="partial")


def test_process_scope(guest):
    results = stat(guest, [METRIC], 1, "a=1000000", options=["--region-scope", "process"])
    assert 0 < results.value(METRIC, "a") - 1_000_000 < MOST_OF_OUR_OWN


def test_replay_is_exact(guest):
    for [constant] in surpluses(guest, TWELVE, [2, 200_000], options=["--replay"]):
        assert 0 < constant < MOST_OF_OUR_OWN


def test_multiplexed_events_are_scaled_and_a_region_that_missed_its_turn_has_no_number(guest):
    results = stat(guest, TWELVE, 1, "long=200000000", "short=2000")
    for name in TWELVE:
        assert results.value(name, "long", status="estimated") == pytest.approx(200_000_000, rel=0.02)
        assert 0.3 < results.row(name, "long")["coverage"] < 0.7
    short = [results.row(name, "short") for name in TWELVE]
    assert sorted(row["status"] for row in short) == ["not_counted"] * 6 + ["ok"] * 6
    assert all(0 < row["value"] - 2000 < 3 * MOST_OF_OUR_OWN for row in short if row["status"] == "ok")


def test_many_short_calls_under_multiplexing(guest):
    results = stat(guest, TWELVE, 2000, "a=100000")
    for name in TWELVE:
        assert results.value(name, "a", status="estimated") == pytest.approx(200_000_000, rel=0.1)

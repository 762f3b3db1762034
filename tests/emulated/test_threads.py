"""Hardware events by thread. This machine's kernel does not report a thread's counts, so each has a second counter."""
import pytest

from emulated.machine import MOST_BEFORE_MAIN, SLOTS, instruction_events
from harness import totals


def per_thread(guest, names, count, *options):
    document = guest.json("stat", "--per", "thread", "-e", ",".join(names), *options, "--", "team", count)
    return totals(document), {name: [row for row in document["values"] if row["metric"] == name
                                     and "thread" in row["scope"] and "statistic" not in row] for name in names}


def lengths(count):
    """Of the loops of guest/team.c, by thread."""
    return [count // 2, 3 * count // 20, count, 2 * count, 3 * count]


def test_each_thread_has_its_own_instructions(guest):
    total, threads = per_thread(guest, ["instructions:u", "cycles:u"], 20_000_000)
    rows = threads["instructions:u"]
    assert [row["status"] for row in rows] == ["ok"] * 5
    assert all(0 < row["value"] - length < MOST_BEFORE_MAIN for row, length in zip(rows, lengths(20_000_000)))
    assert sum(row["value"] for row in rows) == total["instructions:u"]["value"]


@pytest.mark.parametrize("rotation", [[], ["--multiplex-period", "2ms"]], ids=["kernel", "ours"])
def test_multiplexed_events_are_scaled_for_each_thread(guest_user, rotation):
    names = instruction_events(12)
    total, threads = per_thread(guest_user, names, 100_000_000, *rotation)
    for name in names:
        assert total[name]["status"] == "estimated"
        assert total[name]["value"] == pytest.approx(sum(lengths(100_000_000)), rel=0.02)
        assert [row["value"] for row in threads[name][2:]] == pytest.approx(lengths(100_000_000)[2:], rel=0.02)
        assert all(row["status"] != "ok" for row in threads[name])


def test_events_that_fit_only_once_take_turns_or_passes(guest_user):
    names = instruction_events(SLOTS)
    total, threads = per_thread(guest_user, names, 100_000_000)
    for name in names:
        assert total[name]["value"] == pytest.approx(sum(lengths(100_000_000)), rel=0.02)
        assert [row["value"] for row in threads[name][2:]] == pytest.approx(lengths(100_000_000)[2:], rel=0.02)
    total, threads = per_thread(guest_user, names, 20_000_000, "--replay")
    for name in names:
        assert total[name]["status"] == "ok"
        assert 0 < total[name]["value"] - sum(lengths(20_000_000)) < 2 * MOST_BEFORE_MAIN
        assert all(0 < row["value"] - length < MOST_BEFORE_MAIN
                   for row, length in zip(threads[name], lengths(20_000_000), strict=True))

"""More events than slots: plan, --replay, and which events take their turns together."""
import pytest

from emulated.machine import MOST_BEFORE_MAIN, SLOTS, instruction_events
from harness import totals

TWELVE = instruction_events(12)


def passes(guest, names, *options, **more):
    plan = guest.json("plan", "-e", ",".join(names), *options, **more)
    assert plan["left_out"] == [] and plan["split"] == []
    return [one["counters"] for one in plan["passes"]]


@pytest.mark.parametrize("count, expected", [(6, 1), (7, 2), (12, 2), (13, 3)])
def test_plan_fills_the_slots(guest, count, expected):
    names = instruction_events(count)
    planned = passes(guest, names)
    assert len(planned) == expected and max(map(len, planned)) <= SLOTS
    assert sorted(sum(planned, [])) == sorted(names)


def test_plan_finds_the_cycle_counter(guest):
    assert len(passes(guest, [*instruction_events(SLOTS), "cycles:u"])) == 1


@pytest.mark.parametrize("count, expected", [(5, 1), (6, 2), (10, 2), (12, 3)])
def test_plan_leaves_a_held_slot_alone(guest_root, count, expected):
    planned = passes(guest_root, instruction_events(count), under=["hold_slots", 1])
    assert len(planned) == expected and max(map(len, planned)) <= SLOTS - 1


def test_replay_gives_exact_counts_and_a_derived_value(guest):
    alone = guest.stat("-e", "instructions:u", "--", "loop", 1_000_000)["instructions:u"]["value"]
    assert 0 < alone - 1_000_000 < MOST_BEFORE_MAIN
    document = guest.json("stat", "--replay", "-e", ",".join([*TWELVE, "cycles:u"]),
                          "--define", "x=(instructions:u + instructions:u) / cycles:u", "--", "loop", 1_000_000)
    rows = totals(document)
    assert document["passes"] > 1 and document["warnings"] == []
    assert [(rows[name]["status"], rows[name]["value"]) for name in TWELVE] == [("ok", alone)] * 12
    assert (rows["x"]["status"], rows["x"]["value"], rows["x"]["unit"]) == ("ok", 2, "instructions / cycle")


def test_replay_is_exact_beside_a_held_slot(guest_root):
    rows = guest_root.stat("--replay", "-e", ",".join(TWELVE), "--", "loop", 1_000_000, under=["hold_slots", 1])
    [(status, value)] = {(row["status"], row["value"]) for row in rows.values()}
    assert status == "ok" and 0 < value - 1_000_000 < MOST_BEFORE_MAIN


@pytest.mark.parametrize("events, reference", [([*TWELVE[:9], "instructions:u"], "instructions:u"),
                                               (TWELVE, "page-faults")], ids=["a_slot_to_spare", "none"])
def test_replay_has_a_reference_in_every_pass_and_no_pass_more(guest, events, reference):
    planned = passes(guest, events, "--replay")
    assert len(planned) == 2 and all(reference in names for names in planned)


def test_replay_warns_when_the_passes_differ(guest_root):
    document = guest_root.json("stat", "--replay", "-e", ",".join([*TWELVE[:9], "instructions:u"]), "--",
                               "loop", 1_000_000, 1_000_000)
    [warning] = document["warnings"]
    assert "different work" in warning and "instructions:u" in warning


def test_a_formula_across_passes_is_an_estimate(guest):
    row = guest.stat("--replay", "--define", f"x={' + '.join(TWELVE)}", "-e", "x", "--", "loop", 1_000_000)["x"]
    assert row["status"] == "estimated" and "different runs" in row["reason"]
    assert 0 < row["value"] / 12 - 1_000_000 < MOST_BEFORE_MAIN


@pytest.mark.parametrize("rotation", [[], ["--multiplex-period", "2ms"]], ids=["kernel", "ours"])
def test_a_ratios_inputs_take_their_turns_together(guest, rotation):
    rows = guest.stat("-e", ",".join(TWELVE), "--define", f"x={TWELVE[0]} / {TWELVE[-1]}", *rotation, "--",
                      "loop", 30_000_000)
    assert len({rows[name]["value"] for name in TWELVE}) > 1, "or the ratio would be 1 whatever the groups"
    assert (rows["x"]["status"], rows["x"]["value"]) == ("estimated", 1)


@pytest.mark.parametrize("rotation", [[], ["--multiplex-period", "2ms"]], ids=["kernel", "ours"])
def test_two_groups_each_get_half_the_time(guest_user, rotation):
    rows = guest_user.stat("-e", ",".join(TWELVE), *rotation, "--", "loop", 100_000_000)
    assert [row["coverage"] for row in rows.values()] == [pytest.approx(0.5, abs=0.1)] * 12


@pytest.mark.parametrize("rotation", [[], ["--multiplex-period", "2ms"]], ids=["kernel", "ours"])
def test_multiplexing_beside_a_held_slot(guest_root, rotation):
    rows = guest_root.stat("-e", ",".join(TWELVE), *rotation, "--", "loop", 100_000_000, under=["hold_slots", 1])
    assert len(rows) == 12
    for row in rows.values():
        assert row["status"] == "estimated" and row["value"] == pytest.approx(100_000_000, rel=0.02)


def test_a_command_that_ends_within_the_first_turn(guest):
    rows = guest.stat("-e", ",".join(TWELVE), "--multiplex-period", "1s", "--", "loop", 1_000_000).values()
    assert sorted(row["status"] for row in rows) == ["not_counted"] * 6 + ["ok"] * 6
    assert all(0 < row["value"] - 1_000_000 < MOST_BEFORE_MAIN for row in rows if row["status"] == "ok")

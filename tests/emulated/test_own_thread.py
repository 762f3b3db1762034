"""A thread counts loops of known length with the library."""
import pytest

from emulated.machine import MOST_OF_OUR_OWN, MULTIPLEX, NO_SHORTCUTS, SHORTCUTS, instruction_events

both_paths = pytest.mark.parametrize("flags", [SHORTCUTS, NO_SHORTCUTS], ids=["user_space", "system_call"])
LENGTHS = [2, 2_000, 200_000, 500_000]


def surplus(results, lengths, metric="instructions:u"):
    assert [result[metric]["status"] for result in results] == ["ok"] * len(lengths)
    return [result[metric]["value"] - length for result, length in zip(results, lengths)]


@both_paths
def test_a_loop_reads_its_length_plus_a_constant(guest, flags):
    [constant] = guest.usual_surpluses(flags, ["instructions:u"], LENGTHS)["instructions:u"]
    assert 0 < constant < MOST_OF_OUR_OWN


@both_paths
def test_a_loop_that_outlasts_timer_ticks(guest, flags):
    [extra] = surplus(guest.measure_self("loops", flags, "instructions:u", 50_000_000), [50_000_000])
    assert 0 < extra < MOST_OF_OUR_OWN


def test_only_the_user_space_path_stays_out_of_the_kernel(guest_root):
    def in_kernel(flags):
        results = guest_root.measure_self("loops", flags, "instructions:k", *[2_000] * 9)
        return sorted(result["instructions:k"]["value"] for result in results)

    assert in_kernel(SHORTCUTS)[:7] == [0] * 7  # a timer tick may fall into one
    assert in_kernel(NO_SHORTCUTS)[0] > 100


@both_paths
def test_every_counter_register_reads_the_same_loop(guest, flags):
    for [constant] in guest.usual_surpluses(flags, [*instruction_events(6), "cycles:u"], LENGTHS).values():
        assert 0 < constant < 2 * MOST_OF_OUR_OWN


@both_paths
def test_an_ordinary_user_is_told_what_is_left_out(guest_user, flags):
    [result] = guest_user.measure_self("loops", flags, "instructions,instructions:u,instructions:k", 200_000)
    assert [row["status"] for row in result.values()] == ["partial", "ok", "denied"]
    assert "user mode only" in result["instructions"]["reason"]
    assert 0 < result["instructions"]["value"] - 200_000 < MOST_OF_OUR_OWN
    assert result["instructions:k"]["value"] is None


@both_paths
def test_what_runs_while_the_thread_is_switched_out_is_not_counted(guest, flags):
    lengths = [20_000, 200_000, 20_000_000]
    results = guest.measure_self("switches", flags, "instructions:u,context-switches", *lengths)
    assert all(result["context-switches"]["value"] >= 1 for result in results)
    assert all(0 < extra < 2 * MOST_OF_OUR_OWN for extra in surplus(results, lengths))


@both_paths
def test_child_and_parent_each_count_their_own_after_a_fork(guest, flags):
    results = guest.measure_self("forks", flags, "instructions:u", *LENGTHS)
    assert all(0 < extra < MOST_OF_OUR_OWN for extra in surplus(results, LENGTHS * 2))


@both_paths
@pytest.mark.parametrize("names", [["instructions:u"], instruction_events(6)], ids=["one_slot", "every_slot"])
def test_nested_queries(guest, flags, names):
    results = guest.measure_self("nested", flags, ",".join(names), 10_000, 200_000, 40_000)
    for name in names:
        outer, inner = surplus(results, [250_000, 200_000], name)
        assert 0 < inner < MOST_OF_OUR_OWN and inner < outer < 3 * MOST_OF_OUR_OWN


@both_paths
def test_planning_a_query_leaves_an_active_one_counting(guest, flags):
    """Three events have room for a trial of three beside them. Six must make way, but only while the trial lasts.

    If the kernel's tick falls inside a trial, they are out until the next one, so the best of three runs is judged."""
    for count, statuses in [(3, {"ok"}), (6, {"ok", "estimated"})]:
        runs = [guest.measure_self("planning", flags, ",".join(instruction_events(count)), 20_000_000)[0].values()
                for _ in range(3)]
        assert all(row["status"] in statuses for rows in runs for row in rows), runs
        assert max(min(row["coverage"] for row in rows) for rows in runs) > 0.95, runs


def test_counts_pass_the_width_of_the_32_bit_registers(guest_user):
    length, laps = 1_000_000, 4_300
    assert length * laps > 2**32
    results = guest_user.measure_self("laps", SHORTCUTS, "instructions:u", length, laps)
    shortest, longest, whole = surplus(results, [length, length, length * laps])
    assert 0 < shortest <= longest < MOST_OF_OUR_OWN
    assert shortest * laps <= whole <= longest * laps + MOST_OF_OUR_OWN


@both_paths
def test_the_callers_loop_over_passes_gives_exact_counts(guest, flags):
    for extras in guest.usual_surpluses(flags, instruction_events(12), LENGTHS).values():
        assert 0 < min(extras) and max(extras) < 2 * MOST_OF_OUR_OWN


@both_paths
def test_a_group_that_never_ran_in_a_short_region_has_no_number(guest, flags):
    results = guest.measure_self("loops", flags | MULTIPLEX, ",".join(instruction_events(12)), *[20_000] * 5)
    # The groups may change places during one of the regions.
    undisturbed = [list(rows.values()) for rows in results if all(r["status"] != "estimated" for r in rows.values())]
    assert len(undisturbed) >= 3
    for rows in undisturbed:
        assert sorted(row["status"] for row in rows) == ["not_counted"] * 6 + ["ok"] * 6
        for row in rows:
            if row["status"] == "ok":
                assert 0 < row["value"] - 20_000 < 3 * MOST_OF_OUR_OWN
            else:
                assert row["value"] is None and "never got a slot" in row["reason"]


@both_paths
def test_a_long_region_is_scaled_up(guest, flags):
    [rows] = guest.measure_self("loops", flags | MULTIPLEX, ",".join(instruction_events(12)), 50_000_000)
    assert len(rows) == 12
    for row in rows.values():
        assert row["status"] == "estimated" and 0.4 < row["coverage"] < 0.6
        assert row["value"] == pytest.approx(50_000_000, rel=0.005)

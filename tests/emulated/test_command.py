"""stat, list and doctor on a CPU that libpfm4 and PAPI know."""
import pytest

from emulated.machine import MOST_BEFORE_MAIN, SLOTS
from harness import totals


def test_a_command_reads_its_loop_plus_a_constant(guest):
    lengths = [1_000_000, 2_000_000, 9_000_000]  # as many digits each, which the program has to parse
    extra = {guest.stat("-e", "instructions:u", "--", "loop", n)["instructions:u"]["value"] - n for n in lengths}
    assert len(extra) == 1 and 0 < extra.pop() < MOST_BEFORE_MAIN


def test_user_and_kernel_mode_add_up(guest_root):
    rows = guest_root.stat("-e", "instructions,instructions:u,instructions:k", "--", "loop", 1_000_000)
    assert {row["status"] for row in rows.values()} == {"ok"}
    assert rows["instructions:k"]["value"] > 0
    assert rows["instructions"]["value"] == rows["instructions:u"]["value"] + rows["instructions:k"]["value"]


@pytest.mark.parametrize("name", ["PAPI_TOT_INS", "INST_RETIRED", "arm_ac57::INST_RETIRED", "r08", "inst_retired",
                                  "armv8_pmuv3/inst_retired/", "armv8_pmuv3/event=0x8/", "PAPI_TOT_CYC", "CPU_CYCLES"])
def test_other_names_agree_with_instructions(guest, name):
    rows = guest.stat("-e", f"instructions,{name}", "--", "loop", 1_000_000)
    assert rows[name]["status"] == ("partial" if guest.uid else "ok")
    assert rows[name]["value"] == rows["instructions"]["value"] > 1_000_000


def test_the_default_set(guest):
    rows = guest.stat("--", "loop", 1_000_000)
    assert {rows[name]["status"] for name in ("cycles", "instructions", "ipc")} == {"partial" if guest.uid else "ok"}
    assert rows["ipc"]["value"] == 1
    assert (rows["cache-misses"]["status"], rows["cache-misses"]["value"]) == ("unsupported", None)


def test_instructions_per_active_cycle(guest):
    [row] = guest.stat("-e", "instructions.per_cycle_active", "--", "loop", 1_000_000).values()
    assert (row["value"], row["unit"]) == (1, "instructions / cycle")


def test_a_whole_cpu_runs_an_instruction_each_nanosecond(guest_root):
    document = guest_root.json("stat", "-a", "--per", "cpu", "-e", "instructions,cpu-clock", "--", "loop", 50_000_000)
    rows = totals(document)
    assert rows["instructions"]["value"] > 50_000_000
    assert rows["instructions"]["value"] == pytest.approx(rows["cpu-clock"]["value"] * 1e9, rel=0.01)
    assert [row["value"] for row in document["values"] if row["metric"] == "instructions" and row["scope"]] == [
        rows["instructions"]["value"]]


def test_list_calls_available_only_what_counts(guest):
    """QEMU's Cortex-A57 has no events of caches, branches or stalls."""
    metrics = guest.list()
    for name in ("cycles", "instructions", "ipc", "PAPI_TOT_INS", "INST_RETIRED", "armv8_pmuv3/inst_retired/"):
        assert metrics[name]["status"] == ("partial" if guest.uid else "ok"), name
    for name in ("branches", "cache-misses", "L1-dcache-loads", "stalled-cycles-frontend", "branch-miss-rate",
                 "L1D_CACHE_REFILL", "BRANCH_MISPRED", "PAPI_BR_MSP"):
        assert metrics[name]["status"] == "unsupported", name


@pytest.mark.parametrize("name", ["L1D_CACHE_REFILL", "PAPI_BR_MSP", "r03", "r10003"])
def test_a_common_event_that_the_pmu_lacks_is_no_zero(guest, name):
    row = guest.stat("-e", f"instructions,{name}", "--", "loop", 1_000)[name]
    assert (row["status"], row["value"]) == ("unsupported", None)


def test_the_remedy_counts_such_an_event_all_the_same(guest_root):
    name = "armv8_pmuv3/event=0x3/"
    assert "armv8_pmuv3/event=CODE/" in guest_root.stat("-e", "instructions,r03", "--", "loop", 1_000)["r03"]["reason"]
    assert guest_root.stat("-e", name, "--", "loop", 1_000)[name]["status"] == "ok"


def test_doctor_counts_the_slots(guest):
    findings = guest.doctor()
    assert findings["hardware events"]["detail"].startswith(f"{SLOTS} can be counted at once")
    assert "arm_ac57" in findings["native event names"]["detail"]


def test_doctor_leaves_out_slots_that_are_held(guest_root):
    finding = guest_root.doctor(under=["hold_slots", 1])["hardware events"]
    assert finding["detail"].startswith(f"{SLOTS - 1} can be counted at once")


def test_an_event_that_opens_but_gets_no_slot_is_busy(guest_root):
    under = ["hold_slots", SLOTS]
    rows = guest_root.stat("-e", "instructions,cycles", "--", "loop", 1_000_000, under=under)
    assert (rows["instructions"]["status"], rows["instructions"]["value"]) == ("busy", None)
    assert rows["cycles"]["value"] > 1_000_000
    assert guest_root.list("instructions", under=under)["instructions"]["status"] == "busy"
    assert guest_root.doctor(under=under)["hardware events"]["cause"] == "busy"

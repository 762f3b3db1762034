"""Counting on made-up PMUs. A core's events count page faults there, so `page-faults` beside them is the truth."""
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import totals
from sources.fake_machine import (CORE_FORMAT, CPUS, RAW, TOPDOWN_EVENTS, FakeMachine, findings, needs_two_cpus,
                                  needs_x86, real_paranoid)

BIG, SMALL, ATOM = CPUS[0], CPUS[-1], 10
ON_BIG, ON_BOTH = ["taskset", "-c", BIG], ["taskset", "-c", f"{BIG},{SMALL}"]


def hybrid(hwtally, rules=""):
    machine = FakeMachine(hwtally, f"{rules} {RAW}=faults@{BIG} {ATOM}=faults@{SMALL}".strip())
    machine.add_pmu("cpu_core", RAW, {**CORE_FORMAT, **TOPDOWN_EVENTS, "cpus": BIG, "events/big-only": "event=7",
                                      "events/loads": "event=1", "events/stores": "event=2"})
    return machine.add_pmu("cpu_atom", ATOM, {**CORE_FORMAT, "cpus": SMALL, "events/topdown-retiring": "event=0xc2",
                                              "events/loads": "event=3", "events/stores": "event=3"})


def on_each(hwtally, big, small):
    script = f"taskset -c {BIG} {hwtally.workload} {big}; taskset -c {SMALL} {hwtally.workload} {small}"
    return ["--", "sh", "-c", script]


def watch_busy_process(machine, names):
    """The process runs on the big core, and hwtally on the small one."""
    command = ["taskset", "-c", str(BIG), machine.hwtally.workload, "say", "spin", "60000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as busy:
        try:
            busy.stdout.readline()
            (machine.root / "proc" / str(busy.pid)).symlink_to(f"/proc/{busy.pid}")
            return machine.stat("-p", busy.pid, "-e", names, "--", "sleep", 0.1, under=["taskset", "-c", SMALL])
        finally:
            busy.kill()


def by_cpu(document, metric):
    return {row["scope"]["cpu"]: row for row in document["values"] if row["metric"] == metric and row["scope"]}


@needs_two_cpus
def test_core_types_are_added_and_not_scaled(anyone):
    machine = hybrid(anyone)
    names = ["instructions:u", "LLC-loads:u", "r1c7:u", "cpu/event=5/u", "loads:u"]
    rows = machine.stat("-e", ",".join(["page-faults:u", *names]), *on_each(anyone, "touch 1000", "touch 3000"),
                        under=ON_BOTH)
    assert rows["page-faults:u"]["value"] >= 4000
    for name in names:
        assert (rows[name]["status"], rows[name]["value"]) == ("ok", rows["page-faults:u"]["value"]), name
    assert {(event["type"], event["config"]) for event in machine.take_opens() if event["pid"] > 0} == {
        (1, 2), (0, RAW << 32 | 1), (0, ATOM << 32 | 1), (3, RAW << 32 | 2), (3, ATOM << 32 | 2), (RAW, 0x1c7),
        (ATOM, 0x1c7), (RAW, 5), (ATOM, 5), (RAW, 1), (ATOM, 3)}


@needs_two_cpus
@pytest.mark.parametrize("cpu", [BIG, SMALL])
def test_a_program_that_stays_on_one_core_type_is_counted_in_full(hwtally, cpu):
    rows = hybrid(hwtally).stat("-e", "page-faults:u,cycles:u", "--", hwtally.workload, "touch", 1000,
                                under=["taskset", "-c", cpu])
    assert (rows["cycles:u"]["status"], rows["cycles:u"]["value"]) == ("ok", rows["page-faults:u"]["value"])


@needs_two_cpus
@pytest.mark.parametrize("first", ["cpu_core/cycles/u", "cpu_atom/cycles/u"])
def test_a_running_process_is_not_scaled_whichever_core_type_opens_first(hwtally, first):
    """The process runs on between the reads of the two types, and that time is not to pass for missed."""
    machine = hybrid(hwtally)
    machine.env["FAKE_PMU_SLOWING"] = "1"
    assert watch_busy_process(machine, f"{first},instructions:u")["instructions:u"]["status"] == "ok"


@needs_two_cpus
def test_whole_cpus_are_counted_each_by_its_own_type(as_root):
    machine = hybrid(as_root)
    document = machine.json("stat", "-a", "--per", "cpu", "-e", "instructions,big-only",
                            *on_each(as_root, "touch 1000", "touch 3000"))
    cpus, total = by_cpu(document, "instructions"), totals(document)["instructions"]
    assert cpus[BIG]["value"] >= 1000 and cpus[SMALL]["value"] >= 3000
    assert (total["status"], total["value"]) == ("ok", cpus[BIG]["value"] + cpus[SMALL]["value"])
    assert by_cpu(document, "big-only")[BIG]["status"] == "ok" and totals(document)["big-only"]["status"] == "partial"
    assert {(event["cpu"], event["config"]) for event in machine.take_opens() if event["pid"] < 0 and not event["type"]
            } == {(BIG, RAW << 32 | 1), (SMALL, ATOM << 32 | 1)}


@needs_two_cpus
@pytest.mark.parametrize("name", ["big-only:u", "cpu_core/event=5/u", "cpu_core/cycles/u", "cache-misses:u",
                                  "topdown-retiring:u"])
def test_an_event_of_one_core_type_is_partial_and_not_scaled(hwtally, name):
    rows = hybrid(hwtally, f"{ATOM}/3=missing").stat("-e", name, *on_each(hwtally, "touch 1000", "touch 3000 spin 20"),
                                                     under=ON_BOTH)
    assert rows[name]["status"] == "partial" and "core types" in rows[name]["reason"]
    assert 1000 <= rows[name]["value"] < 1600


@needs_two_cpus
def test_events_that_differ_on_one_core_type_are_two_events(hwtally):
    machine = hybrid(hwtally, f"{RAW}/2=nothing@{BIG}")
    rows = machine.stat("-e", "loads:u,stores:u", "--", hwtally.workload, "touch", 1000, under=ON_BIG)
    assert rows["loads:u"]["value"] >= 1000 and rows["stores:u"]["value"] == 0


@needs_two_cpus
def test_a_core_type_that_is_offline_is_not_missed(hwtally):
    machine = hybrid(hwtally, f"{ATOM}=missing {RAW}=faults").add_pmu("cpu_atom", ATOM, {"cpus": ""})
    assert machine.stat("-e", "cycles:u", "--", "true")["cycles:u"]["status"] == "ok"


@needs_two_cpus
def test_an_event_that_never_ran_has_no_number(hwtally):
    row = watch_busy_process(FakeMachine(hwtally, f"{RAW}=faults@{SMALL}").add_core(), "cycles:u")["cycles:u"]
    assert (row["status"], row["value"]) == ("not_counted", None)


@needs_two_cpus
@pytest.mark.parametrize("steps", [[], ["threads", 2], ["child"]])
def test_an_event_of_the_core_type_that_a_command_never_used_has_no_number(hwtally, steps):
    (row,) = hybrid(hwtally).stat("-e", "big-only:u", "--", hwtally.workload, *steps, "touch", 100,
                                  under=["taskset", "-c", SMALL]).values()
    assert (row["status"], row["value"]) == ("not_counted", None) and "core type" in row["reason"]


@needs_two_cpus
def test_an_event_that_ran_half_the_time_is_doubled(hwtally):
    machine = FakeMachine(hwtally, f"{RAW}=clock@{BIG}").add_core()
    program = f"""import os, time
for cpu, until in ({BIG}, 0.1), ({SMALL}, 0.2):
    os.sched_setaffinity(0, [cpu])
    while time.thread_time() < until: pass"""
    rows = machine.stat("-e", "task-clock,cycles:u", "--", sys.executable, "-c", program, under=ON_BIG)
    assert rows["cycles:u"]["status"] == "estimated" and rows["cycles:u"]["coverage"] == pytest.approx(0.5, abs=0.15)
    assert rows["cycles:u"]["value"] == pytest.approx(rows["task-clock"]["value"] * 1e9, rel=0.02)


@needs_two_cpus
def test_children_that_end_while_their_event_waits_are_in_the_estimate(hwtally):
    machine = FakeMachine(hwtally, f"{RAW}=clock@{BIG}", FAKE_PMU_SLOTS="1").add_core()
    script = f"for i in 1 2 3 4 5 6 7 8; do taskset -c {SMALL} {hwtally.workload} spin 10; done"
    rows = machine.stat("-e", "task-clock,r1:u,r2:u", "--", "sh", "-c", script, under=ON_BIG)
    nanoseconds = rows.pop("task-clock")["value"] * 1e9
    for row in rows.values():
        assert (row["status"], row["value"]) == ("estimated", pytest.approx(nanoseconds, rel=0.02))


@needs_two_cpus
def test_list_calls_an_event_available_only_if_it_opens_and_runs(hwtally):
    machine = FakeMachine(hwtally, f"{RAW}/0=faults {RAW}/1=faults@{BIG}").add_core()
    listed = hwtally.list("--root", machine.root, "cycles:u,instructions:u,branches:u", env=machine.env,
                          under=["taskset", "-c", SMALL])
    assert [metric["status"] for metric in listed.values()] == ["ok", "busy", "unsupported"]


@pytest.mark.parametrize("has_two_core_types", [False, pytest.param(True, marks=needs_two_cpus)])
def test_events_that_do_not_fit_take_turns_and_are_scaled(hwtally, has_two_core_types):
    """Here every event counts nanoseconds, so task-clock is the truth."""
    machine = (hybrid(hwtally, f"{RAW}=clock@{BIG} {ATOM}=clock@{SMALL}") if has_two_core_types
               else FakeMachine(hwtally, f"{RAW}=clock").add_core())
    machine.env["FAKE_PMU_SLOTS"] = "2"
    rows = machine.stat("--multiplex-period", "5ms", "-e", "task-clock,r1:u,r2:u,r3:u,r4:u",
                        *on_each(hwtally, "spin 150", "spin 150"), under=ON_BOTH)
    nanoseconds = rows.pop("task-clock")["value"] * 1e9
    for row in rows.values():
        assert row["status"] == "estimated" and 0.2 < row["coverage"] < 0.8
        assert row["value"] == pytest.approx(nanoseconds, rel=0.02)


def test_doctor_finds_the_slots_by_trying(hwtally):
    machine = FakeMachine(hwtally, f"{RAW}=faults", FAKE_PMU_SLOTS="5").add_core()
    assert findings(machine.json("doctor"))["hardware events"]["detail"].startswith("5 can be counted at once")


@needs_x86
@pytest.mark.parametrize("names", ["topdown-be-bound:u,topdown-retiring:u,slots:u", "slots:u,r8300:u,r8000:u",
                                   "cpu/event=0,umask=0x83/u,cpu/config=0x8000/u,TOPDOWN:SLOTS:u"])
def test_topdown_events_are_led_by_slots_under_every_name(hwtally, names):
    machine = FakeMachine(hwtally, f"{RAW}=faults", LIBPFM_FORCE_PMU="icx").add_core(TOPDOWN_EVENTS)
    rows = machine.stat("-e", f"page-faults:u,cycles:u,{names}", "--", hwtally.workload, "touch", 100)
    assert {(row["status"], row["value"]) for row in rows.values()} == {("ok", rows["page-faults:u"]["value"])}
    assert sorted((event["config"], event["leader"]) for event in machine.take_opens()
                  if event["pid"] > 0 and event["type"] == RAW) == [(0x400, -1), (0x8000, 0x400), (0x8300, 0x400)]


def with_uncore(hwtally):
    """Two memory controllers on each socket, and a power unit on the first. Each counts nanoseconds."""
    machine = FakeMachine(hwtally, "20=uncore 21=uncore 22=uncore 23=uncore").add_core()
    reads = {"format/event": "config:0-7", "format/umask": "config:8-15", "cpumask": ",".join(map(str, CPUS)),
             "events/reads": "event=0x04,umask=0x03", "events/reads.scale": "6.103515625e-5",
             "events/reads.unit": "MiB"}
    machine.add_pmu("uncore_imc_0", 20, reads).add_pmu("uncore_imc_1", 21, reads)
    machine.add_pmu("uncore_imc_free_running_0", 23, reads)
    return machine.add_pmu("power", 22, {
        "format/event": "config:0-7", "cpumask": BIG, "events/energy-pkg": "event=0x02",
        "events/energy-pkg.scale": "2.3283064365386962890625e-10", "events/energy-pkg.unit": "Joules"})


@pytest.mark.parametrize("target", [[], ["-a"]])
def test_uncore_boxes_are_added_and_scaled_to_base_units(as_root, target):
    machine = with_uncore(as_root)
    rows = machine.stat(*target, "-e", "duration,imc/reads/,uncore_imc_1/event=1/,power/energy-pkg/",
                        "--", "sleep", 0.3)
    nanoseconds = rows.pop("duration")["value"] * 1e9
    assert {name: (row["status"], row["unit"], row["value"] / nanoseconds) for name, row in rows.items()} == {
        "imc/reads/": ("ok", "bytes", pytest.approx(2 * len(CPUS) * 64, rel=0.2)),
        "uncore_imc_1/event=1/": ("ok", "events", pytest.approx(len(CPUS), rel=0.2)),
        "power/energy-pkg/": ("ok", "joules", pytest.approx(2**-32, rel=0.2))}
    opened = [(event["type"], event["config"], event["cpu"]) for event in machine.take_opens() if not event["pinned"]]
    on_each_socket = [(20, 0x304), (21, 0x304), (21, 1)]
    assert sorted(opened) == sorted([(*event, cpu) for event in on_each_socket for cpu in CPUS] + [(22, 2, BIG)])


def test_an_uncore_unit_is_listed_once_and_has_no_modes(as_root):
    machine = with_uncore(as_root)
    assert list(machine.list("uncore*")) == ["uncore_imc/reads/", "uncore_imc_free_running/reads/"]
    assert "drop the modifier" in machine.stat("-e", "imc/reads/u", "--", "true")["imc/reads/u"]["reason"]


@pytest.mark.skipif(real_paranoid() < 1, reason="every user may count whole CPUs")
def test_an_uncore_event_tells_a_user_the_level_it_needs(as_user):
    row = with_uncore(as_user).stat("-e", "power/energy-pkg/", "--", "true")["power/energy-pkg/"]
    assert row["status"] == "denied" and "perf_event_paranoid=0" in row["reason"]


needs_tsc = pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr/events/tsc").exists(), reason="no msr PMU")


@needs_tsc
def test_the_time_stamp_counter_ticks_as_perf_sees_it(as_root):
    command = [as_root.workload, "spin", "100"]
    rows = as_root.stat("-e", "msr/tsc/,task-clock", "--", *command)
    lines = subprocess.run(["unshare", "-m", "perf", "stat", "-x,", "-e", "msr/tsc/,task-clock", *command], check=True,
                           capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}).stderr.splitlines()
    ticks, _, _, running_ns = lines[0].split(",")[:4]
    assert rows["msr/tsc/"]["status"] == "ok"
    assert rows["msr/tsc/"]["value"] / rows["task-clock"]["value"] == pytest.approx(
        int(ticks) / int(running_ns) * 1e9, rel=0.05)


@needs_tsc
@pytest.mark.skipif(real_paranoid() < 2, reason="every user may count in kernel mode")
def test_the_time_stamp_counter_is_denied_to_a_user_and_not_unsupported(as_user):
    for row in as_user.stat("-e", "msr/tsc/", "--", "true")["msr/tsc/"], as_user.list("msr/tsc/")["msr/tsc/"]:
        assert row["status"] == "denied" and "perf_event_paranoid=1" in row["reason"]

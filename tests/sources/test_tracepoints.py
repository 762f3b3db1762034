"""Tracepoints. tracefs is mounted only in a mount namespace that ends with the command."""
import subprocess

import pytest

from harness import NOBODY
from sources.fake_machine import FakeMachine, findings, real_paranoid

TRACEFS = "/sys/kernel/tracing"
MOUNT = f"mountpoint -q {TRACEFS} || mount -t tracefs none {TRACEFS}"
READS, SWITCH = "syscalls:sys_enter_read", "sched:sched_switch"


def after(script, *launcher):
    return ["unshare", "-m", "sh", "-ec", f'{script}; exec "$@"', "sh", *launcher]


@pytest.fixture
def ids(as_root):
    paths = [f"{TRACEFS}/events/{name.replace(':', '/')}/id" for name in (READS, SWITCH)]
    result = subprocess.run(after(MOUNT, "cat", *paths), capture_output=True, text=True)
    if result.returncode:
        pytest.skip("needs a mount namespace, and a kernel that traces system calls")
    return dict(zip((READS, SWITCH), result.stdout.split()))


def add_tracefs(machine, ids):
    machine.write("sys/kernel/tracing/events/enable", 0)
    for name, number in ids.items():
        machine.write(f"sys/kernel/tracing/events/{name.replace(':', '/')}/id", number)
    return machine


def test_tracepoints_have_the_known_answers(as_root, ids):
    def count(*steps):
        return as_root.stat("-e", f"{READS},{SWITCH},cs", "--", as_root.workload, *steps, under=after(MOUNT))

    idle, busy = count("threads", 2), count("threads", 2, "read", 300, "sleep", 20)
    assert {row["status"] for row in busy.values()} == {"ok"}
    assert busy[READS]["value"] - idle[READS]["value"] == 600
    assert busy[SWITCH]["value"] == busy["cs"]["value"] >= 40


def test_list_and_doctor_see_a_mounted_tracefs(as_root, ids):
    listed = as_root.list("sched:sched_swit*", under=after(MOUNT))
    assert {name: metric["status"] for name, metric in listed.items()} == {SWITCH: "ok"}
    assert findings(as_root.json("doctor", under=after(MOUNT)))["tracepoints"]["status"] == "ok"


@pytest.mark.skipif(real_paranoid() != 2, reason="needs perf_event_paranoid 2")
def test_a_user_who_can_read_the_ids_counts_system_calls_and_gets_no_false_zero(as_user, ids):
    machine = add_tracefs(FakeMachine(as_user), ids)
    idle, busy = (machine.stat("-e", f"{READS},{SWITCH},{SWITCH}:u", "--", as_user.workload, "read", reads)
                  for reads in (0, 300))
    assert (busy[READS]["status"], busy[READS]["value"] - idle[READS]["value"]) == ("ok", 300)
    assert busy[SWITCH]["status"] == "denied" and "perf_event_paranoid=1" in busy[SWITCH]["reason"]
    assert busy[f"{SWITCH}:u"]["status"] == "unsupported" and "always read 0" in busy[f"{SWITCH}:u"]["reason"]


def test_the_real_tracefs_is_closed_to_a_user(as_root, ids):
    become_user = after(MOUNT, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
    if subprocess.run([*become_user, "test", "-x", TRACEFS]).returncode == 0:
        pytest.skip("tracefs is open to every user")
    row = as_root.stat("-e", SWITCH, "--", "true", under=become_user)[SWITCH]
    assert row["status"] == "denied" and "closed to this user" in row["reason"]
    assert findings(as_root.json("doctor", under=become_user))["tracepoints"]["cause"] == "tracefs_closed"


def test_without_tracefs_a_tracepoint_is_a_row_that_says_how_to_mount_it(hwtally):
    machine = FakeMachine(hwtally)
    rows = machine.stat("-e", f"{SWITCH},page-faults:u", "--", "true")
    assert rows[SWITCH]["status"] == "unsupported" and "mount -t tracefs" in rows[SWITCH]["reason"]
    assert rows["page-faults:u"]["status"] == "ok"
    assert findings(machine.json("doctor"))["tracepoints"]["cause"] == "no_tracefs"


@pytest.mark.parametrize("typo", ["sched:sched_swich", "shed:sched_switch", "sched:sched_swich:k"])
def test_a_mistyped_tracepoint_gets_the_nearest(hwtally, typo):
    assert f"Did you mean {SWITCH}?" in add_tracefs(FakeMachine(hwtally), {SWITCH: 1}).refuses(typo)


@pytest.mark.parametrize("typo, words", [("instrctions:u", "Did you mean instructions?"),
                                         ("cycles:user", "no modifier"), ("INST_RETIRD:ANY_P", "no metric named")])
def test_without_tracefs_a_typo_with_a_colon_does_not_pass_for_a_tracepoint(hwtally, typo, words):
    assert words in FakeMachine(hwtally).refuses(typo)

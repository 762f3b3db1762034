"""A program's own use of a GPU."""
import os
import signal
import subprocess

import pytest

from fake_gpus import FakeGpus, by_gpu

METRICS = "process.gpu.memory,process.gpu.busy"
FIRST_NAMESPACE, CONTAINER = 4026531836, 4026532999
STRANGER = 2**22 + 1  # above the highest pid there can be


@pytest.fixture
def family():
    """The pids of a process and its child."""
    with subprocess.Popen(["sh", "-c", "sleep 600 & echo $!; wait"], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        yield parent.pid, child
        os.kill(child, signal.SIGKILL)


def machine_in(hwtally, namespace, family, script):
    machine = FakeGpus(hwtally, f"gpus=2 {script}", own_proc=True)
    machine.write("proc/self/ns/mnt", "")
    (machine.root / "proc/self/ns/pid").symlink_to(f"pid:[{namespace}]")
    for name in (*family, "thread-self"):
        (machine.root / f"proc/{name}").symlink_to(f"/proc/{name}")
    return machine


def settled_tick(machine, pid):
    with machine.record(METRICS, "-p", pid) as ticks:
        return ticks.until(lambda tick: all(row["status"] in ("ok", "unsupported") for row in tick.values()))


def own_use(tick):
    return [(tick["process.gpu.memory", gpu]["value"], tick["process.gpu.busy", gpu]["value"]) for gpu in (0, 1)]


def test_descendants_count_and_strangers_do_not(hwtally, family):
    parent, child = family
    script = f"0:compute={parent}/1000/10,{child}/200/25,{STRANGER}/7000/60 0:graphics={child}/200"
    machine = machine_in(hwtally, FIRST_NAMESPACE, family, script)
    assert own_use(settled_tick(machine, parent)) == [(1200, 35), (0, 0)]
    assert own_use(settled_tick(machine, child)) == [(200, 25), (0, 0)]


@pytest.mark.parametrize("listed", ["", f"{STRANGER}/7000/60", f"{STRANGER}/7000/60,PARENT/1000/10"])
def test_the_hosts_ids_say_nothing_in_a_container(hwtally, family, listed):
    machine = machine_in(hwtally, CONTAINER, family, f"0:compute={listed.replace('PARENT', str(family[0]))}")
    tick = settled_tick(machine, family[0])
    assert all(row["status"] == "unsupported" and "PID namespace" in row["reason"] for row in tick.values())


def test_a_driver_that_translates_ids_is_believed(hwtally, family):
    machine = machine_in(hwtally, CONTAINER, family, f"0:compute={family[1]}/200/25")
    assert own_use(settled_tick(machine, family[0])) == [(200, 25), (0, 0)]


def test_a_real_pid_namespace_is_noticed(optimised):
    under = ["unshare", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*under, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a PID namespace")
    rows = FakeGpus(optimised, f"compute={STRANGER}/7000/60").stat(METRICS, command=["sleep", "0.3"], under=under)
    assert all(row["status"] == "unsupported" and "PID namespace" in row["reason"] for row in rows.values())


def test_a_commands_peak_is_seen(anyone):
    machine = FakeGpus(anyone)
    grow = 'echo compute=$$/5000 >$0.new; mv $0.new $0; sleep 0.6; : >$0; sleep 0.2'
    document = machine.json("stat", "-e", "process.gpu.memory", "--", "sh", "-c", grow, machine.script)
    peaks = [row["value"] for row in document["values"] if row.get("statistic") == "max"]
    assert set(peaks) == {5000} and 0 < by_gpu(document["values"])["process.gpu.memory", 0]["value"] <= 5000


def test_no_fresh_sample_on_a_busy_gpu_is_not_idleness(hwtally, family):
    machine = machine_in(hwtally, FIRST_NAMESPACE, family, f"compute={family[0]}/1000 1:busy=0 encoder=0 decoder=0")
    with machine.record(METRICS, "-p", family[0]) as ticks:
        ticks.until(lambda tick: tick["process.gpu.busy", 1]["value"] == 0)
        assert own_use(ticks.until_status("process.gpu.memory", "ok", "ok")) == [(1000, None), (1000, 0)]

"""Known answers on the real kernel, through `stat`. Starting a program takes some faults and switches of its own."""
import os
import re
import signal
import subprocess

import pytest

from harness import NOBODY, ordinary_user, read_document, totals, watched

START_FAULTS = 250
two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


def test_fresh_pages_are_faults(anyone):
    few, many = (anyone.stat("-e", "page-faults", anyone.workload, "touch", n)["page-faults"] for n in (1000, 21000))
    assert abs(many["value"] - few["value"] - 20000) <= 10
    assert isinstance(many["value"], int) and many["unit"] == "events"


def test_children_and_threads_are_counted(anyone):
    row = anyone.stat("-e", "faults", anyone.workload, "touch", 1000, "child", "threads", 4, "touch", 2000)["faults"]
    assert 9000 <= row["value"] <= 9000 + START_FAULTS


def test_faults_in_system_calls_are_counted_for_root(as_root):
    rows = as_root.stat("-e", "faults,faults:u,faults:k", as_root.workload, "read", 3000)
    assert {row["status"] for row in rows.values()} == {"ok"}
    assert 3000 <= rows["faults:k"]["value"] <= 3000 + START_FAULTS
    assert rows["faults"]["value"] == rows["faults:u"]["value"] + rows["faults:k"]["value"]


def test_a_count_without_kernel_mode_is_partial(as_user, kernel_mode_is_closed):
    rows = as_user.stat("-e", "faults,faults:u,faults:k,task-clock", as_user.workload, "read", 3000)
    assert [row["status"] for row in rows.values()] == ["partial", "ok", "denied", "ok"]
    assert "perf_event_paranoid=1" in rows["faults"]["reason"] and "perf_event_paranoid=1" in rows["faults:k"]["reason"]


def test_stores_to_a_watched_word(anyone):
    row = anyone.stat("-e", watched(0), anyone.workload, "store", 0, 777, "threads", 3, "store", 0, 1000)[watched(0)]
    assert (row["value"], row["status"]) == (3777, "ok")


# Without migrations, an ordinary user's switches come from the kernel's accounts, and with them from its records.
@pytest.mark.parametrize("metrics", ["cs", "cs,migrations"])
@pytest.mark.parametrize("how, sleepers", [([], 1), (["threads", 3], 3), (["child"], 1), (["orphan"], 1)])
def test_sleeps_are_switches(anyone, metrics, how, sleepers):
    row = anyone.stat("-e", metrics, anyone.workload, *how, "sleep", 200)["cs"]
    assert row["status"] == "ok"
    assert 200 * sleepers <= row["value"] <= 400 * sleepers


def test_switches_of_a_process_that_outlives_the_command_are_not_passed_over(as_user):
    script = f"{as_user.workload} sleep 100 say listen <&3 >ready 2>&- & while [ ! -s ready ]; do sleep 0.05; done"
    gate, opener = os.pipe()
    try:
        row = as_user.stat("-e", "cs", "sh", "-c", f"exec 3<&0; {script}", stdin=gate)["cs"]
    finally:
        os.close(gate)
        os.close(opener)
    assert row["status"] == "partial" or row["value"] >= 100


@two_cpus
def test_hops_are_migrations(anyone):
    row = anyone.stat("-e", "migrations", anyone.workload, "threads", 2, "hop", 150)["migrations"]
    assert row["status"] == "ok" and 298 <= row["value"] <= 320


def test_the_default_set(anyone):
    rows = anyone.stat(anyone.workload, "touch", 25000, "threads", 2, "spin", 100)
    assert {"context-switches", "cpu-migrations", "page-faults", "cycles", "ipc", "cache-misses"} <= rows.keys()
    assert rows["task-clock"]["unit"] == "seconds" and rows["task-clock"]["value"] >= 0.19
    assert rows["cpus-used"]["value"] == pytest.approx(rows["task-clock"]["value"] / rows["duration"]["value"])
    assert 0 < rows["process.rss_peak"]["value"] - 25000 * os.sysconf("SC_PAGESIZE") < 8 << 20


def test_sub_metrics_work_on_a_cpu(anyone):
    rows = anyone.stat("-e", "duration,faults,faults.per_second,task-clock,task-clock.pct_of_peak_sustained_elapsed",
                       "--define", "touched[bytes]=faults * 4096", anyone.workload, "spin", 20, "sleep", 40)
    value = {name: row["value"] for name, row in rows.items()}
    assert value["faults.per_second"] == pytest.approx(value["faults"] / value["duration"])
    assert value["task-clock.pct_of_peak_sustained_elapsed"] == pytest.approx(
        100 * value["task-clock"] / value["duration"])
    assert value["touched"] == 4096 * value["faults"]
    assert [row["unit"] for row in rows.values()] == [
        "seconds", "events", "events / second", "seconds", "percent", "bytes"]


@pytest.mark.parametrize("metric", ["cs:u", "task-clock:u", "/linux{thread#0}/process.rss_peak"])
def test_what_would_be_false_has_no_number(anyone, metric):
    assert anyone.stat("-e", metric, "true")[metric]["status"] == "unsupported"


def test_division_by_zero_is_undefined(hwtally):
    rows = hwtally.stat("-e", watched(1), "--define", f"x=faults / `{watched(1)}`", hwtally.workload)
    assert (rows[watched(1)]["value"], rows["x"]["status"]) == (0, "undefined")


@pytest.mark.parametrize("metrics", ["task-clock,faults:u", "migrations"])
def test_a_program_that_gains_privileges_gives_no_false_zero(as_root, as_user, metrics, kernel_mode_is_closed):
    if os.statvfs(as_user.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the folder is mounted nosuid")
    subprocess.run(["install", "-m", "4755", "-o", str(NOBODY - 1), as_user.workload, as_user.folder], check=True)
    rows = as_user.stat("-e", metrics, "sh", "-c", "./workload spin 100; true")
    assert all(row["status"] == "partial" and "set-user-ID" in row["reason"] for row in rows.values())


def test_a_program_that_cannot_be_read_is_missed_openly(as_root, as_user, kernel_mode_is_closed):
    subprocess.run(["install", "-m", "711", as_user.workload, as_user.folder], check=True)
    script = f"{as_user.workload} spin 30; ./workload spin 200"
    assert as_user.stat("-e", "task-clock", "sh", "-c", script)["task-clock"]["status"] == "partial"
    assert as_user.run("stat", "-x,", "-e", "task-clock", "sh", "-c", script).stderr.startswith("<not counted>,msec,")
    with subprocess.Popen(["sh", "-c", "read go; exec ./workload spin 100 say listen"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0, **as_user.popen_arguments()) as target:
        with start_watching(as_user, "-e", "task-clock", "-p", target.pid) as watcher:
            target.stdin.write(b"\n")
            target.stdout.readline()
            watcher.terminate()
            watcher.wait(timeout=60)
    assert read_document("stat", as_user.folder / "out.json")["values"][0]["status"] == "partial"


def test_children_that_the_kernel_keeps_no_accounts_of(as_user, kernel_mode_is_closed):
    rows = as_user.stat("-e", "cs,process.rss_peak", as_user.workload, "touch", 9000, "careless", "sleep", 100)
    assert all(row["status"] == "partial" and "SIGCHLD" in row["reason"] for row in rows.values())
    assert as_user.stat("-e", "cs", as_user.workload, "child", "careless", "spin", 100)["cs"]["status"] == "partial"
    row = as_user.stat("-e", "cs,migrations", as_user.workload, "careless", "sleep", 100)["cs"]
    assert row["status"] == "ok" and row["value"] >= 100


def test_a_large_program_that_forks_often_is_counted_whole(as_user):
    rows = as_user.stat("-e", "task-clock,faults:u", as_user.workload, "touch", 50000, "forks", 150)
    assert [row["status"] for row in rows.values()] == ["ok", "ok"]


def test_a_shells_own_children_are_not_the_commands(as_user):
    shell = ["bash", "-c", f'exec "$@" 2> >({as_user.workload} sleep 300 listen)', "bash"]
    row = as_user.stat("-e", "cs", as_user.workload, "sleep", 10, under=shell)["cs"]
    assert row["status"] == "ok" and 10 <= row["value"] < 100


def test_a_roll_up_is_never_narrowed_to_one_cpu(as_root):
    rows = as_root.json("stat", "-a", "--per", "cpu", "-e", "/perf{cpu#0}/cs.max,/perf{cpu#0}/cs[0]",
                        "--define", "share=cs / cs.sum", "sleep", "0.01")["values"]
    assert [(row["scope"], row["value"]) for row in rows] == [({"cpu": 0}, None), ({"cpu": 0}, None), ({}, 1)]


def test_even_a_small_command_has_its_peak_memory(optimised):
    assert optimised.stat("true")["process.rss_peak"]["status"] == "ok"


def test_a_process_that_ended_is_not_measured_again(hwtally):
    with waiting_workload(hwtally, "listen") as target:
        script = f"kill {target.pid}; while ! grep -q zombie /proc/{target.pid}/status; do sleep 0.01; done"
        result = hwtally.run("stat", "-o", "out.json", "-p", target.pid, "-r", 3, "sh", "-c", script, status=125)
    assert "no running process" in result.stderr and read_document("stat", hwtally.folder / "out.json")["runs"] == 1


def waiting_workload(hwtally, *steps):
    return subprocess.Popen([hwtally.workload, *map(str, steps)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                            **hwtally.popen_arguments())


def start_watching(hwtally, *arguments):
    """Returns once the counters are open."""
    process = hwtally.start("stat", "-o", "out.json", *arguments, env={"HWTALLY_DEBUG": "1"})
    assert any("active, pass" in line for line in process.stderr)
    return process


def test_a_running_process_is_counted_until_it_ends(anyone):
    with waiting_workload(anyone, "touch", 9000, "threads", 2, "say", "listen", "touch", 3000, "sleep", 100) as target:
        assert [target.stdout.readline(), target.stdout.readline()] == [b"here\n"] * 2
        with start_watching(anyone, "-p", target.pid) as watcher:
            subprocess.run(["sleep", "0.1"], check=True)
            target.stdin.close()
            assert watcher.wait(timeout=60) == 0
    rows = totals(read_document("stat", anyone.folder / "out.json"))
    assert 6000 <= rows["page-faults"]["value"] <= 6000 + START_FAULTS
    assert 200 <= rows["context-switches"]["value"] <= 400


def test_an_idle_process_reads_zero_until_interrupted(anyone):
    with waiting_workload(anyone, "say", "listen") as target:
        target.stdout.readline()
        with start_watching(anyone, "-e", "faults:u", "-p", target.pid) as watcher:
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait(timeout=60) == 0
    document = read_document("stat", anyone.folder / "out.json")
    assert (document["exit_status"], document["values"][0]["value"]) == (None, 0)


def test_another_users_process_is_denied(as_root, as_user):
    rows = as_user.stat("-e", "faults,cs", "-p", os.getpid(), "true")
    assert all(row["status"] == "denied" and "owner" in row["reason"] for row in rows.values())


def test_every_cpu_has_a_row_and_they_add_up(as_root):
    cpu = max(os.sched_getaffinity(0))
    metrics = f"faults,faults.max,faults.avg,/perf{{cpu#{cpu}}}/faults"
    document = as_root.json("stat", "-a", "--per", "cpu", "-e", metrics,
                            "taskset", "-c", cpu, as_root.workload, "touch", 30000)
    by_cpu = {row["scope"]["cpu"]: row["value"]
              for row in document["values"] if row["scope"] and row["metric"] == "faults"}
    rows = totals(document)
    assert len(by_cpu) == os.sysconf("SC_NPROCESSORS_ONLN") and by_cpu[cpu] >= 30000
    assert rows["faults"]["value"] == sum(by_cpu.values())
    assert rows["faults.max"]["value"] == max(by_cpu.values())
    assert rows["faults.avg"]["value"] == pytest.approx(sum(by_cpu.values()) / len(by_cpu))
    assert (document["values"][-1]["scope"], document["values"][-1]["value"]) == ({"cpu": cpu}, by_cpu[cpu])


def test_whole_cpus_are_denied_to_a_user_with_the_smallest_fix(as_user, kernel_mode_is_closed):
    rows = as_user.stat("-a", "true")
    assert rows["page-faults"]["status"] == "denied" and "perf_event_paranoid=0" in rows["page-faults"]["reason"]


def test_repeats_give_the_mean_and_the_spread(hwtally):
    script = f"echo >>runs; exec {hwtally.workload} store 0 $((100 * $(wc -l <runs)))"
    document = hwtally.json("stat", "-r", 3, "-e", watched(0), "sh", "-c", script)
    assert document["runs"] == 3
    assert {row.get("statistic"): row["value"] for row in document["values"]} == {
        None: 200, "min": 100, "max": 300, "stddev": 100}


@pytest.mark.parametrize("metrics, grows", [("task-clock,page-faults,cs", False), ("migrations", True)])
def test_start_up_grows_with_the_cpus_only_if_needed(stage, folder, metrics, grows, kernel_mode_is_closed):
    user = ordinary_user(stage, "optimised", folder)
    user.run("stat", "-e", metrics, "true", under=["strace", "-o", "calls", "-e", "perf_event_open"])
    on_one_cpu = re.findall(r"}, \d+, \d+, ", (folder / "calls").read_text())
    assert len(on_one_cpu) == (os.sysconf("SC_NPROCESSORS_ONLN") if grows else 0)

"""stat --per thread and --per process on programs whose threads do known amounts of work."""
import os
import re
import shutil
import subprocess

import pytest

from harness import read_document, totals, watched

THREAD_FAULTS = 20  # on a new stack
START_FAULTS = 150  # of an exec or a fork
FAULTS = "page-faults:u"
ALWAYS_REPORTS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 19)


def thread_rows(document, metric):
    rows = [row for row in document["values"]
            if row["metric"] == metric and "thread" in row["scope"] and "statistic" not in row]
    if not ALWAYS_REPORTS and any("does not report" in row.get("reason", "") for row in rows):
        pytest.skip("this kernel does not report the counts of threads; tests/emulated has such a kernel")
    return rows


def per_thread(hwtally, metrics, *scene, **more):
    return hwtally.json("stat", "--per", "thread", "-e", metrics, "--", hwtally.programs / "threaded", *scene, **more)


def in_changing_order(hwtally, small_steps, large_steps):
    """A script that runs the programs `small` and `large`, and from its second run on the other way round."""
    for name in "small", "large":
        shutil.copy(hwtally.workload, hwtally.folder / name)
    small, large = f"./small {small_steps}", f"./large {large_steps}"
    return f"if [ -e ran ]; then {large}; {small}; else {small}; {large}; fi; : >ran"


def assert_shares(document, metric, expected, slack):
    rows = thread_rows(document, metric)
    assert [row["status"] for row in rows] == ["ok"] * len(expected)
    for row, least in zip(rows, expected):
        assert least <= row["value"] <= least + slack, row
    assert sum(row["value"] for row in rows) == totals(document)[metric]["value"]


def test_each_thread_has_its_name_and_its_counts(anyone):
    document = per_thread(anyone, f"{FAULTS},context-switches,cpu-migrations,task-clock", "team")
    assert_shares(document, FAULTS, [5000, 10_000, 20_000, 30_000], START_FAULTS)
    rows = thread_rows(document, FAULTS)
    assert all(row["value"] % 10_000 <= THREAD_FAULTS for row in rows[1:])
    assert [(row["scope"]["thread"], row["scope"]["thread_name"]) for row in rows] == list(
        enumerate(["threaded", "small", "medium", "large"]))
    assert_shares(document, "context-switches", [0, 50, 100, 150], 10_000)  # a late sleep is no switch
    assert_shares(document, "cpu-migrations", [0] * 4, 10_000)
    assert sum(row["value"] for row in thread_rows(document, "task-clock")) == pytest.approx(
        totals(document)["task-clock"]["value"])


def test_four_breakpoints_are_split_on_four_slots(anyone):
    document = per_thread(anyone, ",".join(map(watched, range(4))), "team")
    assert_shares(document, watched(0), [0, 10_000, 20_000, 30_000], 0)
    assert_shares(document, watched(3), [0] * 4, 0)


def test_short_lived_threads_lose_none(anyone):
    document = per_thread(anyone, FAULTS, "many", 2000)
    assert_shares(document, FAULTS, [0, 0] + [10] * 2000, START_FAULTS)


def test_a_thread_that_calls_exec_keeps_its_row(as_user):
    assert_shares(per_thread(as_user, FAULTS, "exec"), FAULTS, [1000, 5000], START_FAULTS)


def test_a_first_thread_that_ends_first(as_user):
    assert_shares(per_thread(as_user, FAULTS, "leave"), FAULTS, [1000, 2000], START_FAULTS)


def test_a_daemon_is_not_charged_to_the_command(anyone):
    read_end, write_end = os.pipe()
    with open(read_end) as source, open(write_end, "w"):
        document = per_thread(anyone, FAULTS, "daemon", stdin=source, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL)
    assert_shares(document, FAULTS, [1000, 2000], START_FAULTS)


def test_processes_have_the_counts_of_their_threads(as_user):
    program = as_user.programs / "threaded"
    document = as_user.json("stat", "--per", "process", "-e", FAULTS, "--",
                            "sh", "-c", f"{program} exec; {program} leave; true")
    rows = [row for row in document["values"] if "process" in row["scope"] and "statistic" not in row]
    if not ALWAYS_REPORTS and any(row["status"] != "ok" for row in rows):
        pytest.skip("this kernel may not report the counts of threads")
    assert [row["value"] // 1000 for row in rows] == [0, 6, 3]


@pytest.mark.skipif(not ALWAYS_REPORTS, reason="this kernel may not report the counts of threads")
def test_passes_match_processes_that_came_in_another_order(hwtally):
    steps = [" ".join(f"store {word} {times}" for word in range(5)) for times in (100, 900)]
    script = in_changing_order(hwtally, *steps)
    metrics = list(map(watched, range(5)))
    document = hwtally.json("stat", "--replay", "--per", "process", "-e", ",".join(metrics), "sh", "-c", script)
    assert document["passes"] == 2
    assert [(row["metric"], row["scope"]["process_name"], row["value"], row["status"])
            for row in document["values"] if row["scope"].get("process")] == [
        (metric, name, times, "ok") for metric in metrics for name, times in (("small", 100), ("large", 900))]


@pytest.mark.skipif(not ALWAYS_REPORTS, reason="this kernel may not report the counts of threads")
def test_repeats_never_mix_processes_that_came_in_another_order(hwtally):
    script = in_changing_order(hwtally, "store 0 100", "store 0 900")
    document = hwtally.json("stat", "-r", 2, "--per", "process", "-e", watched(0), "-o", "table.txt",
                            "sh", "-c", script)
    rows = [row for row in document["values"] if row["scope"].get("process") and "statistic" not in row]
    expected = [("large", 900), ("large", 900), ("small", 100), ("small", 100)]
    assert sorted((row["scope"]["process_name"], row["value"]) for row in rows) == expected
    shown = re.findall(r"(small|large) +\d+ +(\d+)", (hwtally.folder / "table.txt").read_text())
    assert sorted((name, int(count)) for name, count in shown) == expected


def test_threads_born_after_attaching(anyone):
    with subprocess.Popen([anyone.programs / "threaded", "wait", "team"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, **anyone.popen_arguments()) as target:
        target.stdout.readline()
        with anyone.start("stat", "-o", "out.json", "--per", "thread", "-e", FAULTS, "-p", target.pid,
                          env={"HWTALLY_DEBUG": "1"}) as watcher:
            assert any("active, pass" in line for line in watcher.stderr)
            target.stdin.close()
            assert watcher.wait(timeout=60) == 0
    assert_shares(read_document("stat", anyone.folder / "out.json"), FAULTS, [5000, 10_000, 20_000, 30_000],
                  START_FAULTS)


def test_without_perf_events_threads_are_denied_and_the_total_stays(hwtally):
    document = per_thread(hwtally, "page-faults", "touch", 3000, under=[hwtally.programs / "filtered", "EPERM"])
    assert totals(document)["page-faults"]["value"] >= 3000
    rows = [row for row in document["values"] if row["scope"]]
    assert all(row["status"] == "denied" for row in rows)
    assert any("seccomp" in text for text in [*document["warnings"], *(row["reason"] for row in rows)])

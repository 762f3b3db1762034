"""Many machines: ranks from launchers, their files, and `report` merging them."""
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest

from building import build_program, by_region
from harness import ROOT, read_document, totals, watched

A, B = watched(0), watched(1)


def measure(hwtally, rank, count, *options, a=None, ms=0, more=(), name="run.%r.hwt", env=None, **rest):
    """Rank N stores (N + 1) * 100 times to A on each of two threads, and 50 times to B."""
    hwtally.run("stat", "-o", name, *(options or ["-e", f"{A},{B}"]), "--", hwtally.programs / "ranked",
                a or (rank + 1) * 100, 50, ms, *more,
                env={"PMI_RANK": str(rank), "PMI_SIZE": str(count), **(env or {})}, **rest)
    return name.replace("%r", str(rank))


def launch(hwtally, count, *options, **more):
    return [measure(hwtally, rank, count, *options, **more) for rank in range(count)]


def report(hwtally, *arguments):
    hwtally.run("report", "-o", "report.json", *arguments)
    return read_document("stat", hwtally.folder / "report.json")


def statistics(document, metric, **scope):
    return {row.get("statistic"): row["value"] for row in document["values"]
            if row["metric"] == metric and row["scope"] == scope}


def outcome(document, metric=A):
    return totals(document)[metric]["value"], totals(document)[metric]["status"]


def change(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def wait_for_a_sample(path):
    for _ in range(3000):
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            if database.execute("SELECT count(*) FROM samples").fetchone()[0]:
                return
        time.sleep(0.02)
    pytest.fail("no sample reached the file")


def unshare(hwtally, *kinds):
    command = ["unshare", *([] if hwtally.is_root else ["--map-root-user"]), *kinds]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("needs namespaces")
    return command


def test_under_mpirun(optimised):
    app = build_program(optimised, "mpi_regions", "mpicc", "-Wall", "-Wextra", "-Werror", "-Wl,-z,now",
                        ROOT / "examples" / "mpi_regions.c")
    # mpirun listens on every address, so it gets a network of its own.
    printed = optimised.run("stat", "--per", "thread,region", "-o", "run.%r.hwt", "--", app, env={
        "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "0", "TMPDIR": str(optimised.folder),
        "PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}, under=[
        *unshare(optimised, "-n"), "sh", "-c", 'ip link set lo up && exec mpirun --oversubscribe -n 4 "$@"', "sh"])
    files = sorted(path.name for path in optimised.folder.glob("run.*"))
    assert files == [f"run.{rank}.hwt" for rank in range(4)] and "duration" not in printed.stdout + printed.stderr

    document = report(optimised, *files, "--per", "rank,region")
    assert not document["warnings"]
    assert by_region(document, "calls") == {"touch": 4, "step": 16, "step/work": 16, "step/wait": 16}
    assert statistics(document, "page-faults", region="touch") == pytest.approx(
        {None: 10000, "own": 10000, "min": 1000, "mean": 2500, "max": 4000}, abs=4)
    seconds = [by_region(document, "duration", rank=rank)["step/work"] for rank in range(4)]
    assert all(seconds[rank] >= 0.099 * (rank + 1) for rank in range(4))
    work = statistics(document, "duration", region="step/work")
    assert (work[None], work["slowest_rank"]) == (max(seconds), seconds.index(max(seconds)))
    assert work["imbalance"] == pytest.approx(max(seconds) / (sum(seconds) / 4) - 1)
    assert work["imbalance"] > 0.1  # 0.6 with a CPU for each rank
    assert by_region(document, "task-clock", rank=0)["step/wait"] > 0.001
    assert "work" in optimised.run("report", *files).stdout


SLURM = {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_ID": "0"}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}
MPICH = {"PMI_RANK": "5", "PMI_SIZE": "6"}
TORCHRUN = {"RANK": "7", "WORLD_SIZE": "8", "LOCAL_RANK": "3", "TORCHELASTIC_RUN_ID": "none"}
CONTAINER = {"RANK": "0", "WORLD_SIZE": "1"}


@pytest.mark.parametrize("env, rank, count", [
    (SLURM, 1, 2), (OPEN_MPI, 3, 4), (MPICH, 5, 6), (TORCHRUN, 7, 8), ({"PMIX_RANK": "9"}, 9, 0), (CONTAINER, 0, 1),
    ({**SLURM, **OPEN_MPI}, 3, 4), ({**SLURM, **MPICH}, 5, 6), ({**SLURM, **TORCHRUN}, 7, 8),
    ({**OPEN_MPI, **TORCHRUN}, 7, 8), ({**CONTAINER, **OPEN_MPI}, 3, 4), ({**CONTAINER, **MPICH}, 5, 6),
    ({**MPICH, "RANK": "2", "LOCAL_RANK": "0"}, 2, 0), ({"SLURM_PROCID": "0", "ENVIRONMENT": "BATCH"}, -1, 0),
    ({"RANK": "captain"}, -1, 0), ({"PMI_RANK": "-1"}, -1, 0), ({"PMI_RANK": "9" * 30}, -1, 0), ({}, -1, 0)])
def test_the_innermost_launcher_gives_the_rank(optimised, env, rank, count):
    printed = optimised.run("stat", "-e", "page-faults", "-o", "run.hwt", "--", "true", env=env).stderr
    path, = optimised.folder.iterdir()
    assert path.name == ("run.hwt" if rank < 0 else f"run.{rank}.hwt")
    assert ("page-faults" in printed) == (rank < 0)
    with closing(sqlite3.connect(path)) as database:
        origin = dict(database.execute("SELECT key, value FROM recording"))
    assert (origin["rank"], origin["rank_count"]) == (rank, count)


def test_ranks_never_share_a_name(hwtally):
    names = {"a.b.csv": "a.b.5.csv", "plain": "plain.5", ".hidden": ".hidden.5", "%r-%j.json": "5-77.json",
             "%h.txt": f"{os.uname().nodename}.5.txt", "%%r.txt": "%r.5.txt"}
    hwtally.run("stat", *(word for name in names for word in ("-o", name)), "--", "true",
                env={**MPICH, "SLURM_JOB_ID": "77"})
    assert {path.name for path in hwtally.folder.iterdir()} == set(names.values())


def test_counts_add_and_formulas_are_recomputed(anyone):
    document = report(anyone, *launch(anyone, 3), "--per", "rank", "--define", f"share=`{B}`/`{A}`")
    assert statistics(document, A) == {None: 1200, "min": 200, "mean": 400, "max": 600}
    assert [statistics(document, A, rank=rank) for rank in range(3)] == [{None: 200}, {None: 400}, {None: 600}]
    assert statistics(document, "share") == pytest.approx(
        {None: 150 / 1200, "min": 50 / 600, "mean": (50 / 200 + 50 / 400 + 50 / 600) / 3, "max": 50 / 200})
    assert not document["warnings"] and {row["status"] for row in document["values"]} == {"ok"}


def test_regions_of_all_ranks_make_one_tree(hwtally):
    options = ["--per", "thread,region", "-e", f"{A},{B}"]
    files = [measure(hwtally, 0, 3, *options), measure(hwtally, 1, 3, *options, ms=500),
             measure(hwtally, 2, 3, *options, more=["rare"])]
    document = report(hwtally, *reversed(files))
    assert by_region(document, A) == {"helper": 600, "solve": 600, "solve/inner": 0, "rare": 0}
    assert statistics(document, B, region="solve") == {None: 150, "own": 0, "min": 50, "mean": 50, "max": 50}
    assert not any("thread" in row["scope"] or "rank" in row["scope"] for row in document["values"])
    solve = statistics(document, "duration", region="solve")
    assert (solve["slowest_rank"], solve["ranks"], solve[None]) == (1, 3, solve["max"]) and solve["max"] >= 0.5
    assert solve["imbalance"] == pytest.approx(solve["max"] / solve["mean"] - 1)
    assert statistics(document, "duration", region="rare")["ranks"] == 1
    assert by_region(report(hwtally, *files, "--per", "thread,region"), A, rank=2, thread=1) == {"helper": 300}


def on_host(hwtally, name):
    return [*unshare(hwtally, "-u"), "sh", "-c", f'hostname {name} && exec "$@"', "sh"]


def test_by_host(optimised):
    files = [measure(optimised, rank, 3, under=on_host(optimised, host)) for rank, host in enumerate(["x", "y", "x"])]
    document = report(optimised, *files, "--per", "host,rank")
    assert statistics(document, A, host="x") == {None: 800, "min": 200, "mean": 400, "max": 600}
    assert (statistics(document, A, host="y")[None], statistics(document, A, host="x", rank=2)[None]) == (400, 600)


def test_a_hosts_value_counts_once(as_root):
    files = [measure(as_root, rank, 3, "-a", "-e", "cpu-clock", ms=20, under=on_host(as_root, host))
             for rank, host in enumerate(["x", "y", "x"])]
    own = [outcome(report(as_root, file), "cpu-clock")[0] for file in files]
    rows = report(as_root, *files, "--per", "host,rank", "-e", "cpu-clock")["values"]
    assert [row["scope"] for row in rows] == [{}, {"host": "x"}, {"host": "y"}]
    total, x, y = (row["value"] for row in rows)
    assert x in (own[0], own[2]) and y == own[1] and total == pytest.approx(x + y)


def test_a_hosts_value_counts_once_in_whichever_pass(as_root):
    later = "mem:0x50000000/8:rw:u"
    files = (measure(as_root, 0, 2, "-a", "--replay", "-e", ",".join([*map(watched, range(4)), later]), a=100),
             measure(as_root, 1, 2, "-a", "-e", f"{A},{later}", a=100))
    with closing(sqlite3.connect(as_root.folder / files[0])) as database:
        assert database.execute("SELECT max(pass) FROM channels").fetchone() == (1,)
    document = report(as_root, *files)
    for metric in A, later:  # other programs may use that address too
        assert outcome(document, metric)[0] in [outcome(report(as_root, file), metric)[0] for file in files]


def test_a_machine_is_not_added_to_a_program(as_root):
    files = measure(as_root, 0, 2, "-e", "cs"), measure(as_root, 1, 2, "-a", "-e", "cs")
    assert "run.1.hwt is of a whole machine" in as_root.fails("report", *files, status=2)


def test_long_forms_pick_ranks(hwtally):
    files = launch(hwtally, 2, "--per", "thread", "-e", A)
    document = report(hwtally, *files, "-e", ",".join(
        f"/perf{{locality#{scope}}}/{A}" for scope in ("*/total", "1/thread#1", "2/total")))
    assert {row["metric"].removesuffix(A): row["value"] for row in document["values"]} == {
        "/perf{locality#0/total}/": 200, "/perf{locality#1/total}/": 400, "/perf{locality#1/thread#1}/": 200,
        "/perf{locality#2/total}/": None}


def test_a_row_that_two_long_forms_pick_is_given_once(hwtally):
    document = report(hwtally, *launch(hwtally, 2, "--per", "thread", "-e", A), "--per", "", "-e", ",".join(
        f"/perf{{locality#{scope}}}/{A}" for scope in ("*/thread#1", "1/thread#*", "1/thread#0")))
    assert [(row["metric"].removesuffix(A), row["value"]) for row in document["values"]] == [
        ("/perf{locality#0/thread#1}/", 100), ("/perf{locality#1/thread#1}/", 200),
        ("/perf{locality#1/thread#0}/", 200)]


def test_an_instance_is_the_thread_of_that_number(hwtally):
    files = launch(hwtally, 2, "--per", "thread,region", "-e", A)
    document = report(hwtally, *files, "--per", "thread,region", "-e", f"{A}[0],{A}[1],{A}[2]")
    assert [outcome(document, f"{A}[{thread}]")[0] for thread in range(3)] == [300, 300, None]
    assert [statistics(document, f"{A}[{thread}]", region="helper")[None] for thread in range(2)] == [None, 300]
    assert [by_region(document, f"{A}[{thread}]", rank=1, thread=1) for thread in range(2)] == [
        {"helper": None}, {"helper": 200}]


def test_repeats_of_ranks(hwtally):
    assert statistics(report(hwtally, *launch(hwtally, 2, "-r", "2", "-e", A)), A) == {
        None: 600, "min": 600, "max": 600, "stddev": 0, "rank_min": 200, "rank_mean": 300, "rank_max": 400}


def test_what_only_a_later_rank_measured(hwtally):
    files = measure(hwtally, 0, 2, "-e", A), measure(hwtally, 1, 2, "-e", f"{A},{B},faults")
    document = report(hwtally, *files, "-e", "mem:*,page-faults")
    assert (outcome(document), outcome(document, B)) == ((600, "ok"), (50, "partial"))
    assert outcome(document, "page-faults")[1] == "partial"


def test_ranks_that_define_a_name_differently(hwtally):
    files = [measure(hwtally, rank, 2, "-e", A, "--define", f"x={rank + 2}*`{A}`") for rank in range(2)]
    document = report(hwtally, *files)
    assert outcome(document, "x")[0] == 1200 and "run.1.hwt defines x as 3" in document["warnings"][0]


def test_files_from_no_launcher_are_numbered_in_order(hwtally):
    files = [measure(hwtally, rank, 0, name=name, env={"PMI_RANK": ""}) for rank, name in enumerate(["b.hwt", "a.hwt"])]
    document = report(hwtally, *files, "--per", "rank")
    assert [statistics(document, A, rank=rank)[None] for rank in range(2)] == [200, 400] and not document["warnings"]


# ---- Bad files ----

def test_missing_ranks_are_named(hwtally):
    document = report(hwtally, measure(hwtally, 1, 6), measure(hwtally, 2, 6))
    assert outcome(document) == (1000, "partial")
    assert document["warnings"] == ["ranks 0, 3-5 are missing; give every rank's file"]
    alone = report(hwtally, "run.1.hwt")
    assert outcome(alone) == (400, "ok") and "rank 1 alone" in alone["warnings"][0]


def test_of_a_repeated_rank_the_newer_file_counts(hwtally):
    document = report(hwtally, *launch(hwtally, 2), measure(hwtally, 1, 2, a=7, name="z.%r.hwt"))
    warning, = document["warnings"]
    assert outcome(document) == (214, "partial") and warning.startswith("run.1.hwt repeats rank 1")


@pytest.mark.parametrize("damage", [
    lambda path: path.write_bytes(b""),
    lambda path: path.write_text("metric,value\n"),
    lambda path: os.truncate(path, path.stat().st_size // 2),
    lambda path: change(path, "UPDATE amounts SET value = value + 1"),
    lambda path: path.unlink(),
], ids=["empty", "text", "cut short", "changed", "gone"])
def test_a_damaged_file_is_named_and_the_rest_are_merged(hwtally, damage):
    files = launch(hwtally, 3)
    damage(hwtally.folder / files[1])
    document = report(hwtally, *files, "--per", "rank")
    assert outcome(document) == (800, "partial") and files[1] in document["warnings"][0]
    assert {row["status"] for row in document["values"] if row["scope"]} == {"ok"}


def test_a_killed_rank_is_named_and_leaves_the_regions_partial(hwtally):
    whole = measure(hwtally, 0, 2, "--per", "region", "-e", A)
    with hwtally.start("record", "--per", "region", "-e", A, "-o", "run.%r.hwt", "--", "sh", "-c", "echo; read end",
                       env={"PMI_RANK": "1", "PMI_SIZE": "2"}, stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        wait_for_a_sample(hwtally.folder / "run.1.hwt")
        process.kill()
    document = report(hwtally, whole, "run.1.hwt", "--per", "rank,region")
    assert "run.1.hwt (rank 1) has no end" in document["warnings"][0]
    rows = {(row["scope"].get("rank"), row["scope"].get("region")): (row["value"], row["status"])
            for row in document["values"] if row["metric"] == A and "statistic" not in row}
    assert (rows[None, "solve"], rows[0, "solve"]) == ((100, "partial"), (100, "ok"))
    assert rows[1, "(outside)"] == (None, "not_counted")
    assert "has no end" in totals(report(hwtally, "run.1.hwt"))["calls"]["reason"]


def test_a_rank_that_lost_all_its_regions_leaves_the_others_partial(hwtally):
    whole = measure(hwtally, 0, 2, "--per", "region", "-e", A)
    hwtally.run("stat", "--per", "region", "-e", A, "-o", "run.%r.hwt", "--", "prlimit", "--fsize=100",
                hwtally.programs / "ranked", 200, 50, 0, env={"PMI_RANK": "1", "PMI_SIZE": "2"})
    row, = (row for row in report(hwtally, whole, "run.1.hwt")["values"]
            if (row["metric"], row["scope"], row.get("statistic")) == (A, {"region": "solve"}, None))
    assert (row["value"], row["status"]) == (100, "partial")


def test_a_rank_whose_command_failed_is_named(hwtally):
    for rank, command in enumerate(["true", "false", "true"]):
        hwtally.run("stat", "-o", "run.hwt", "--", command, env={"PMI_RANK": str(rank)}, status=rank % 2)
    warning, = report(hwtally, "run.0.hwt", "run.1.hwt", "run.2.hwt")["warnings"]
    assert warning.startswith("the command failed in rank 1,")


def test_a_rank_without_threads_or_regions(hwtally):
    files = measure(hwtally, 0, 2, "--per", "thread", "-e", A), measure(hwtally, 1, 2, "-e", A)
    document = report(hwtally, *files, "-e", f"{A},{A}.max,/perf{{locality#1/thread#0}}/{A}")
    assert outcome(document, f"{A}.max") == (100, "partial")
    assert "not told apart" in totals(document)[f"/perf{{locality#1/thread#0}}/{A}"]["reason"]
    measure(hwtally, 0, 2, "--force", "--per", "region", "-e", A)
    assert "run.1.hwt was not measured by region" in report(hwtally, *files)["warnings"][0]


def test_files_of_an_earlier_and_larger_launch_are_left_out(hwtally):
    files = launch(hwtally, 4)
    launch(hwtally, 2, "--force", "-e", A)
    document = report(hwtally, *files)
    warning, = document["warnings"]
    assert outcome(document) == (600, "partial") and "run.2.hwt and others (ranks 2-3) are left over" in warning


def test_files_of_two_jobs_are_pointed_out(hwtally):
    files = [measure(hwtally, rank, 2, env={"SLURM_JOB_ID": str(rank)}) for rank in range(2)]
    assert "run.0.hwt and run.1.hwt come from different launches" in report(hwtally, *files)["warnings"][0]


def test_a_newer_format_is_refused_and_left_alone(hwtally):
    files = launch(hwtally, 2)
    path = hwtally.folder / files[1]
    change(path, "PRAGMA user_version = 1000")
    copy = shutil.copy(path, hwtally.folder / "copy")
    message = hwtally.fails("report", *files, status=2)
    assert files[1] in message and "1000" in message and path.read_bytes() == copy.read_bytes()
    assert len(list(hwtally.folder.iterdir())) == 3

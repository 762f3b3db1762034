"""Regions, threads, ranks and GPUs in the table and in -x, from programs whose counts are known."""
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from fake_gpus import FakeGpus
from output.reading import column, count, folds, labels, shape, width

FAULTS = ["-e", "page-faults"]


def near(*counts):
    return pytest.approx(list(counts), abs=30)


def counts(*arguments, **more):
    return [count(cell) for cell in column(*arguments, **more)]


def record_ranks(hwtally, *options):
    for rank in range(2):
        hwtally.run("stat", *options, "-o", "run.%r.hwt", hwtally.programs / "named",
                    *(["tree"] if rank else ["as", "solve"]), env={"PMI_RANK": str(rank), "PMI_SIZE": "2"})
    return ["run.0.hwt", "run.1.hwt"]


def test_regions_are_a_tree(anyone):
    table = anyone.run("stat", *FAULTS, "--per", "region", anyone.programs / "named", "tree").stderr
    assert labels(table, "region") == ["solve", "  halo/x", "(outside)"]
    assert column(table, "region", "calls") == ["3", "30", "-"]
    assert counts(table, "region", "page-faults")[:2] == near(6300, 6000)
    assert column(table, "region", "slowest")[0] == "thread 2"
    assert len(re.findall(r" [kM]?/s\b", table)) == 1
    assert table.count("user mode only") == (not anyone.is_root)


def test_a_thread_has_its_regions_beneath_it(hwtally):
    table = hwtally.run("stat", *FAULTS, "--per", "thread,region", hwtally.programs / "named", "tree").stderr
    tree = ["  solve", "    halo/x", "  (outside)"]
    assert labels(table, "thread") == ["0", "  (outside)", "1", *tree, "2", *tree, "3", *tree]
    assert re.search(r"\n  3 +solver +worker-thread#2 +\d+ ", table)
    assert counts(table, "thread", "page-faults")[4::4] == near(1000, 2000, 3000)
    assert counts(table, "region", "page-faults")[:2] == near(6300, 6000)


def test_the_threads_that_a_long_form_picks_share_a_column(hwtally):
    name = "/perf{worker-thread#*}/page-faults"
    table = hwtally.run("stat", "-e", name, hwtally.programs / "named", "tree").stderr
    assert counts(table, "thread", name) == near(1110, 2110, 3110)


def test_repeats_show_their_spread(hwtally):
    table = hwtally.run("stat", "-r", 2, *FAULTS, "--per", "region", hwtally.programs / "named", "as", "a").stderr
    assert re.fullmatch(r"\+-[\d.]+%", column(table, "region", "spread", after="page-faults")[0])


def test_ranks_show_their_spread_and_the_slowest(hwtally):
    files = record_ranks(hwtally, *FAULTS, "--per", "region")
    table = hwtally.run("report", *files).stdout
    assert "(2 ranks)" in table
    total, least, mean, most = map(count, re.search(r"page-faults.*", table)[0].split()[1:5])
    assert total == pytest.approx(least + most) and mean == pytest.approx(total / 2, abs=1) and most > 6300 > least
    assert column(table, "region", "slowest")[0] == "rank 1"
    assert column(table, "region", "thread imbalance")[0].endswith("%")
    table = hwtally.run("report", "--per", "rank,region", *files).stdout
    assert labels(table, "rank") == ["0", "  solve", "  (outside)", "1", "  solve", "    halo/x", "  (outside)"]


def test_work_outside_the_regions_points_to_the_process_scope(hwtally):
    named, hint = hwtally.programs / "named", "`--region-scope process`"
    assert hint in hwtally.run("stat", "--per", "region", named, "idle").stderr
    assert hint not in hwtally.run("stat", "--region-scope", "process", named, "idle").stderr
    assert hint not in hwtally.run("stat", "--per", "region", named, "as", *["a"] * 5000).stderr


def test_every_one_of_thousands_of_regions_is_shown(hwtally):
    table = hwtally.run("stat", "--per", "region", hwtally.programs / "named", "many", 5000).stderr
    assert labels(table, "region") == [f"r{i}" for i in range(5000)] + ["(outside)"]
    assert {len(lines) for lines in folds(table, "region")} == {5002}
    assert max(width(line) for lines in folds(table, "region") for line in lines) <= 100


def on_terminal(hwtally, columns, *arguments, env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    text = b""
    with hwtally.start(*arguments, stderr=theirs, env=env), open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        try:
            while chunk := terminal.read(65536):
                text += chunk
        except OSError:  # its other end is closed
            pass
    return text.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_a_table_folds_at_the_terminals_edge(hwtally, columns):
    text = on_terminal(hwtally, columns, "stat", "--per", "thread,region", hwtally.programs / "named", "as", "a",
                       env={"TERM": "xterm"})
    assert "\x1b[1m" in text
    table = re.sub(r"\x1b\[\d+m", "", text)
    for corner in "region", "thread":
        assert max(width(line) for lines in folds(table, corner) for line in lines) <= columns
        assert (len(folds(table, corner)) == 1) == (columns == 200)
        assert column(table, corner, "page-faults") and column(table, corner, "duration")


def test_one_gpu_has_one_line_with_its_peak(hwtally):
    gpus = FakeGpus(hwtally, f"used={1 << 30}")
    grow = f"sleep 0.3; echo used={3 << 30} > {gpus.script}; sleep 0.5"
    table = hwtally.run("stat", "--root", gpus.root, "-e", "gpu.memory.used", "sh", "-c", grow, env=gpus.env).stderr
    line, = [line for line in table.splitlines() if "GiB" in line]
    assert re.fullmatch(r"  gpu.memory.used, gpu 0 +[\d.]+ GiB +\(mean\) +min 1.000 GiB +max 3.000 GiB", line)
    assert "gpu 0: Stand-in H100, 0000:01:00.0" in table


def test_two_gpus_have_a_total_except_in_x(hwtally):
    gpus = FakeGpus(hwtally, "gpus=2 power=100000 1:power=50000")
    arguments = ["--root", gpus.root, "-e", "gpu.power", "true"]
    table = hwtally.run("stat", *arguments, env=gpus.env).stderr
    assert re.search(r"\n  gpu.power +150.0 W.*\n    gpu 0 +100.0 W.*\n    gpu 1 +50.00 W", table)
    lines = hwtally.run("stat", "-x,", *arguments, env=gpus.env).stderr.splitlines()
    assert [line.split(",")[:3] for line in lines] == [["100", "watts", "gpu.power{gpu#0}"],
                                                       ["50", "watts", "gpu.power{gpu#1}"]]


@pytest.mark.parametrize("per", ["thread", "process", "region", "process,thread,region", "host,rank,thread"])
def test_the_lines_of_x_add_up_to_the_total(hwtally, per):
    hwtally.run("stat", "-x,", "-e", "page-faults,process.rss_peak", "--per", per, "-o", "x.txt", "-o", "r.csv",
                hwtally.programs / "named", "tree")
    rows = [line.split(",") for line in (hwtally.folder / "x.txt").read_text().splitlines()]
    total = int(re.search(r"^page-faults,(\d+)", (hwtally.folder / "r.csv").read_text(), re.M)[1])
    assert {len(row) for row in rows} == {8}
    assert sum(int(row[1]) for row in rows if row[3].startswith("page-faults")) == total > 6300


def test_x_per_thread_gives_the_columns_of_perf(as_root):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            arguments = ["stat", "-x,", "-p", str(busy.pid), "-e", "task-clock"]
            theirs = subprocess.run(["perf", *arguments, "--per-thread", "sleep", "0.3"], capture_output=True,
                                    text=True, check=True).stderr.strip()
            ours = as_root.run(*arguments, "--per", "thread", "sleep", "0.3").stderr.strip()
        finally:
            busy.kill()
    assert ours.split(",")[0] == theirs.split(",")[0] == f"sh-{busy.pid}"
    assert shape(ours, ",") == shape(theirs, ",")

"""Samples and their summary, in the table, -x, csv and xpuinfo."""
import csv
import re
import subprocess

import pytest

from fake_gpus import FakeGpus
from harness import read_document, watched
from output.reading import column, count, folds, labels, shape

XPUINFO_HEADER = (
    "Time(s), %CPU, CPU Freq (MHz), GPU Local Mem Used (GB), GPU Shared Mem (GB), GPU Dedicated Mem (GB), "
    "GPU Total Mem (GB), Freq(MHz),Rd BW(MB/s),Wr BW(MB/s),BW(MB/s),% Global,% Compute,% Media,"
    "Device Memory Used (MB),Media Freq (MHz),Memory Freq (GT/s),Physical System Memory Available (GB),"
    "Commit Total (GB),Commit Limit (GB),Commit Peak (GB)")
MEMINFO = "MemTotal: 16777216 kB\nMemAvailable: 8388608 kB\nCommitLimit: 4194304 kB\nCommitted_AS: 524288 kB"


def machine(hwtally, script):
    gpus = FakeGpus(hwtally, script, own_proc=True)
    gpus.write("proc/meminfo", MEMINFO)
    gpus.write("proc/cpuinfo", "processor\t: 0\ncpu MHz\t\t: 2500.000\n")
    return gpus


def xpuinfo_rows(text):
    header, *lines = text.splitlines()
    assert header == XPUINFO_HEADER and {line.count(",") for line in lines} == {20}
    return [dict(zip(map(str.strip, header.split(",")), line.split(","))) for line in lines]


def test_the_summary_tells_levels_from_changes(hwtally):
    word = watched(0)
    table = hwtally.run("record", "-i", "10ms", "-e", f"{word},mem.total", "-o", "r.hwt", "-o", "r.json",
                        hwtally.workload, "store", 0, 12345).stderr
    samples = {row["scope"].get("time") for row in read_document("record", hwtally.folder / "r.json")["values"]}
    assert f"({len(samples) - 1} samples, every 10 ms)" in table
    assert labels(table, "at each sample") == ["mem.total"] and labels(table, "change per sample") == [word]
    assert folds(table, "at each sample")[0][0].split()[3:] == ["min", "mean", "p95", "max"]
    assert column(table, "change per sample", "total") == ["12,345"]
    mean = float(column(table, "change per sample", "mean")[0].replace(",", ""))
    assert mean == pytest.approx(12345 / (len(samples) - 2), rel=1e-3)
    assert hwtally.run("report", "r.hwt").stdout == table


def test_intervals_come_live_and_then_their_summary(anyone):
    word = watched(0)
    text = anyone.run("stat", "-I", 10, "-e", f"{word},cs:u", anyone.workload, "store", 0, 12345).stderr
    header, *rows = text.split("\n\n")[0].splitlines()
    assert header.split() == ["time", word]
    assert sum(count(row.split()[2]) for row in rows) == 12345
    assert column(text, "change per sample", "total") == ["12,345"] and "not measured: cs:u" in text


def test_a_sample_is_shown_before_the_command_ends(hwtally):
    with hwtally.start("stat", "-I", 10, "-e", "task-clock", "cat", stdin=subprocess.PIPE) as process:
        assert process.stderr.readline().split() == ["time", "task-clock"]
        assert process.stderr.readline().split()[1] == "s"
        process.communicate()


def test_samples_too_wide_for_a_row_become_blocks(hwtally):
    defines = [f"--define=metric_number_{i}=duration * 0 + {i}" for i in range(12)]
    text = hwtally.run("record", "-i", "10ms", "-n", 3, "--per", "time", "-e", "mem.total", *defines,
                       "--format", "table").stdout
    samples = text[:text.index("this machine")]
    assert max(map(len, samples.splitlines())) <= 100
    assert re.findall(r"metric_number_11 +(\S+)", samples)[1:] == ["11", "11"]


@pytest.mark.parametrize("options", [["-e", "task-clock,cs"], ["-a", "-A", "-e", "cs"]])
def test_x_with_intervals_gives_the_columns_of_perf(as_root, options):
    arguments = ["stat", "-I", "100", "-x,", *options, "--", "sh", "-c", "timeout 0.35 sh -c 'while :; do :; done'; :"]
    theirs = subprocess.run(["perf", *arguments], capture_output=True, text=True, check=True).stderr.splitlines()
    ours = as_root.run(*arguments).stderr.splitlines()
    assert [shape(line, ",") for line in ours[:2]] == [shape(line, ",") for line in theirs[:2]]
    assert float(ours[0].split(",")[0]) >= 0.1 and all(re.match(r" +\d+\.\d{9},", line) for line in ours)


def test_the_intervals_of_x_add_up(hwtally):
    text = hwtally.run("stat", "-I", 5, "-x,", "-e", watched(0), hwtally.workload, "store", 0, 12345).stderr
    assert sum(int(line.split(",")[1]) for line in text.splitlines() if not line.startswith("hwtally: ")) == 12345
    assert "only the intervals" in hwtally.fails("stat", "-I", 5, "-x,", "--per", "thread", "true", status=125)


def test_xpuinfo_has_the_trackers_header_and_units(hwtally):
    gpus = machine(hwtally, f"used={3 << 29}")
    result = hwtally.run("record", "--root", gpus.root, "-i", "50ms", "-n", 3, "-o", "r.xpuinfo", "-o", "r.hwt",
                         env=gpus.env)
    text = (hwtally.folder / "r.xpuinfo").read_text()
    rows = xpuinfo_rows(text)
    assert len(rows) == 3 and rows[0]["Time(s)"] == "0"
    expected = {"CPU Freq (MHz)": "2500", "GPU Local Mem Used (GB)": "1.5", "GPU Shared Mem (GB)": "",
                "GPU Dedicated Mem (GB)": "1.5", "GPU Total Mem (GB)": "1.5", "Freq(MHz)": "1500", "BW(MB/s)": "",
                "% Global": "40", "% Media": "20", "Device Memory Used (MB)": "1536", "Media Freq (MHz)": "1200",
                "Memory Freq (GT/s)": "2.6", "Physical System Memory Available (GB)": "8", "Commit Total (GB)": "0.5",
                "Commit Limit (GB)": "4", "Commit Peak (GB)": "0.5"}
    assert {key: rows[-1][key] for key in expected} == expected
    assert re.search(r"empty cells in .*GPU Shared Mem", result.stderr)
    assert hwtally.run("report", "r.hwt", "--format", "xpuinfo").stdout == text


def test_xpuinfo_holds_one_gpu(hwtally):
    gpus = machine(hwtally, f"gpus=2 used={1 << 30} 1:used={2 << 30}")
    arguments = ["record", "--root", gpus.root, "-n", 2, "-i", "50ms", "--format", "xpuinfo"]
    result = hwtally.run(*arguments, env=gpus.env)
    assert xpuinfo_rows(result.stdout)[-1]["GPU Total Mem (GB)"] == "1" and "here gpu 0" in result.stderr
    result = hwtally.run(*arguments, "--gpu", 1, env=gpus.env)
    assert xpuinfo_rows(result.stdout)[-1]["GPU Total Mem (GB)"] == "2" and "holds one GPU" not in result.stderr


def test_xpuinfo_without_a_gpu_keeps_its_columns(hwtally):
    gpus = machine(hwtally, "gpus=0")
    row = xpuinfo_rows(hwtally.run("record", "--root", gpus.root, "-n", 1, "--format", "xpuinfo",
                                   env=gpus.env).stdout)[0]
    assert row["% Global"] == row["GPU Total Mem (GB)"] == "" and row["Commit Limit (GB)"] == "4"
    hwtally.run("stat", "-o", "totals.hwt", "true")
    assert "is for samples" in hwtally.fails("report", "totals.hwt", "-o", "r.xpuinfo", status=2)


def test_whoever_gets_only_a_csv_is_told_of_its_gaps(as_user, kernel_mode_is_closed):
    as_user.run("record", "-i", "10ms", "-e", "task-clock,page-faults,cs:u", "--define", "never=task-clock / 0",
                "-o", "r.hwt", "sleep", "0.05")
    result = as_user.run("report", "r.hwt", "--format", "csv")
    for row in list(csv.reader(result.stdout.splitlines()))[2:]:
        assert float(row[1]) >= 0 and int(row[2]) >= 0 and row[3:] == ["", ""]
    told = [line for line in result.stderr.splitlines() if "cells in" in line]
    assert sorted(line.split(": ")[2] for line in told) == [
        "empty cells in cs:u", "empty cells in never", "partial cells in page-faults"]
    assert "user mode only" in result.stderr


def test_a_csv_wider_than_its_buffer_loses_no_cell(hwtally):
    defines = [f"--define=m{i}={i} / 7" for i in range(600)]
    text = hwtally.run("record", "-n", 2, "-i", "1ms", "-e", "mem.total", *defines, "--format", "csv").stdout
    assert text.splitlines()[-1].split(",")[2:] == [f"{i / 7:.15g}" for i in range(600)]

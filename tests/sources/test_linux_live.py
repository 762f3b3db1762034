"""CPU and memory telemetry of this machine, against independent readings."""
import json
import os
import subprocess
from pathlib import Path

from pytest import approx

PAGE = os.sysconf("SC_PAGESIZE")


def busy_seconds():
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def samples(hwtally, metric, *arguments):
    hwtally.run("record", "-e", metric, "-o", "samples.jsonl", *arguments)
    rows = map(json.loads, (hwtally.folder / "samples.jsonl").read_text().splitlines())
    return [row for row in rows if "time" in row["scope"]]


def test_busy_time_holds_the_commands_and_lies_within_the_machines(anyone):
    before = busy_seconds()
    rows = anyone.stat("-e", "cpu.time.busy,cpu.busy,cpu.user,cpu.system", anyone.workload, "spin", 300)
    values = {name: row["value"] for name, row in rows.items()}
    assert 0.15 < values["cpu.time.busy"] <= busy_seconds() - before + 1e-6
    assert 0 < values["cpu.busy"] <= 100 and values["cpu.busy"] == approx(values["cpu.user"] + values["cpu.system"])


def test_memory_agrees_with_the_c_library(anyone):
    rows = anyone.stat("--strict", "-e", "mem.total,mem.used,mem.available,process.rss", "true")
    assert rows["mem.total"]["value"] == approx(os.sysconf("SC_PHYS_PAGES") * PAGE)
    assert rows["mem.used"]["value"] + rows["mem.available"]["value"] == approx(rows["mem.total"]["value"])


def test_the_rss_of_a_process_holds_its_descendants(hwtally):
    """The parent has 2,000 pages, and the child shares those and adds 3,000."""
    steps = [hwtally.workload, "touch", "2000", "child", "touch", "3000", "say", "listen"]
    with subprocess.Popen(steps, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        rows = samples(hwtally, "process.rss", "-p", process.pid, "-i", "10ms", "-n", 2)
    assert len(rows) == 2 and all(6500 * PAGE < row["value"] < 7000 * PAGE + (6 << 20) for row in rows)


def test_a_commands_rss_has_no_number_before_it_starts_or_after_it_ends(anyone):
    rows = samples(anyone, "process.rss", "-i", "10ms", "--", anyone.workload, "touch", 5000, "spin", 300)
    assert (rows[0]["status"], rows[-1]["status"]) == ("not_counted", "not_counted")
    assert max(row["value"] or 0 for row in rows) == approx(5000 * PAGE, abs=3 << 20)


def test_a_commands_peak_never_falls(hwtally):
    rows = samples(hwtally, "process.rss_peak", "-i", "10ms", "--", hwtally.workload, "touch", 9000, "spin", 100)
    assert rows[0]["value"] is None and rows[-1]["value"] >= max(9000 * PAGE, *(row["value"] or 0 for row in rows))

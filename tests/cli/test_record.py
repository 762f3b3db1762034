"""`hwtally record`, and what `report` makes of its recordings."""
import csv
import json
import math
import os
import signal
import statistics
import subprocess
import time

import pytest

from harness import totals


def table_of(path):
    return list(csv.reader(path.read_text().splitlines()))


def samples_of(document, metric):
    return [row for row in document["values"] if row["metric"] == metric and "time" in row["scope"]]


def statistics_of(document, metric):
    return {row["statistic"]: row["value"] for row in document["values"]
            if row["metric"] == metric and not row["scope"] and "statistic" in row}


def wait_for_lines(path, count):
    deadline = time.monotonic() + 60
    while not path.exists() or path.read_text().count("\n") < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_it_samples_the_machine_and_the_command_and_leaves_a_recording(anyone):
    summary = anyone.run("record", "-i", "20ms", "--", anyone.workload, "touch", 5000, "spin", 200, "exit", 3, status=3)
    assert summary.stdout == ""
    assert all(word in summary.stderr for word in ("cpu.busy", "mem.used", "process.rss", "p95", "hwtally.hwt"))
    assert "gpu." not in summary.stderr or os.path.exists("/dev/dri") or os.path.exists("/dev/nvidiactl")
    anyone.run("report", "hwtally.hwt", "-o", "run.csv")
    header, *rows = table_of(anyone.folder / "run.csv")
    assert {"time (seconds)", "cpu.busy (percent)", "mem.used (bytes)"} < set(header)
    faults = [row[header.index("page-faults (events)")] for row in rows]
    assert rows[0][0] == "0" and faults[0] == "" and 5000 < sum(map(int, faults[1:])) < 5300
    assert "hwtally-2.hwt" in anyone.run("record", "-n", 1).stderr


def test_the_summary_is_that_of_the_samples(anyone):
    document = anyone.json("record", "-i", "5ms", "-e", "faults,mem.available,duration",
                           "--define", "rate=faults/duration",
                           anyone.workload, "touch", 3000, "sleep", 100, "touch", 9000, "spin", 50)
    for metric in ("faults", "mem.available", "rate"):
        numbers = sorted(row["value"] for row in samples_of(document, metric) if row["value"] is not None)
        assert statistics_of(document, metric) == pytest.approx({
            "min": numbers[0], "max": numbers[-1], "mean": statistics.fmean(numbers),
            "p95": numbers[math.ceil(len(numbers) * 95 / 100) - 1]})
    total = {metric: row["value"] for metric, row in totals(document).items()}
    assert total["faults"] == sum(row["value"] for row in samples_of(document, "faults")[1:])
    assert total["mem.available"] == pytest.approx(statistics_of(document, "mem.available")["mean"])
    assert total["rate"] == pytest.approx(total["faults"] / samples_of(document, "faults")[-1]["scope"]["time"])
    firsts = [samples_of(document, metric)[0]["status"] for metric in ("faults", "rate", "duration", "mem.available")]
    assert firsts == ["not_counted", "not_counted", "not_counted", "ok"]


def test_a_report_gives_what_was_written_live_and_takes_new_formulas(hwtally):
    hwtally.run("record", "-i", "5ms", "-e", "faults,@cpu,mem.used,mem.total", "--per", "cpu", "-o", "run.hwt",
                "-o", "live.csv", "-o", "live.jsonl", hwtally.workload, "touch", 3000, "spin", 100)
    hwtally.run("report", "run.hwt", "-o", "later.csv", "-o", "later.jsonl")
    for extension in ("csv", "jsonl"):
        assert (hwtally.folder / f"later.{extension}").read_text() == (hwtally.folder / f"live.{extension}").read_text()
    assert "cpu.busy{cpu#0} (percent)" in table_of(hwtally.folder / "live.csv")[0]
    document = hwtally.json("report", "run.hwt", "-e", "mem.used,mem.total", "--define", "share=mem.used / mem.total")
    used, total, share = ([row["value"] for row in samples_of(document, name)]
                          for name in ("mem.used", "mem.total", "share"))
    assert len(share) > 2 and share == pytest.approx([a / b for a, b in zip(used, total)])
    assert not samples_of(hwtally.json("report", "run.hwt", "--summary"), "faults")


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_count_is_exact_and_no_sample_comes_early(hwtally, count):
    document = hwtally.json("record", "-e", "mem.total", "-i", "10ms", "-n", count)
    times = [row["scope"]["time"] for row in samples_of(document, "mem.total")]
    assert len(times) == count and times[0] == 0 and all(at >= 0.01 * index for index, at in enumerate(times))


def test_a_time_limit_ends_with_a_sample_and_leaves_the_command_running(hwtally):
    script = "until [ -s run.json ] && grep -q 'exit[_]status' run.json; do sleep 0.01; done; exit 7"
    hwtally.run("record", "-e", "mem.total", "-i", "1h", "-d", "50ms", "-o", "run.json", "-o", "run.hwt",
                "sh", "-c", script, status=7)
    document = json.loads((hwtally.folder / "run.json").read_text())
    first, last = samples_of(document, "mem.total")
    assert last["scope"]["time"] >= 0.05 and document["exit_status"] is None
    assert hwtally.json("report", "run.hwt")["exit_status"] is None


def test_missed_ticks_are_reported_and_an_interrupt_gives_the_summary(hwtally):
    with hwtally.start("record", "-e", "mem.total", "-i", "10ms", "-o", "run.csv", "-o", "run.hwt") as process:
        wait_for_lines(hwtally.folder / "run.csv", 2)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        process.send_signal(signal.SIGCONT)
        wait_for_lines(hwtally.folder / "run.csv", len(table_of(hwtally.folder / "run.csv")) + 15)
        process.send_signal(signal.SIGINT)
        assert "ticks were missed" in process.communicate()[1] and process.returncode == 0
    warning, = hwtally.json("report", "run.hwt")["warnings"]
    assert int(warning.split()[0]) >= 25


def test_after_sigkill_the_recording_lacks_at_most_a_second(anyone):
    with anyone.start("record", "-e", "mem.total,cpu.time.busy", "-i", "20ms",
                      "-o", "run.hwt", "-o", "live.csv") as process:
        wait_for_lines(anyone.folder / "live.csv", 80)
        process.kill()
    anyone.run("report", "run.hwt", "-o", "later.csv")
    live, later = table_of(anyone.folder / "live.csv"), table_of(anyone.folder / "later.csv")
    both = min(len(live), len(later))
    assert later[:both] == live[:both] and float(live[-1][0]) - float(later[-1][0]) <= 1
    total = totals(anyone.json("report", "run.hwt", "--summary"))["cpu.time.busy"]
    assert total["status"] == "partial" and "no end" in total["reason"]
    assert total["value"] == pytest.approx(sum(float(row[2] or 0) for row in later[1:]))


def test_on_a_full_disk_the_command_runs_on_and_what_was_written_is_readable(as_root):
    """The command fills the disk itself, once some samples are in the recording."""
    command = "sleep 1.5; cat /dev/zero >small/filler 2>/dev/null; sleep 2; echo finished"
    script = (f"mkdir small && mount -t tmpfs -o size=1m none small && "
              f"{{ \"$0\" record -i 1ms -e @mem,@cpu -o small/run.hwt sh -c '{command}'; "
              f"echo $?; \"$0\" report small/run.hwt -o run.csv; }}")
    result = as_root.run(under=["unshare", "-m", "sh", "-c", script])
    assert result.stdout.split() == ["finished", "125"] and "space" in result.stderr and "mem.used" in result.stderr
    assert 0.4 < float(table_of(as_root.folder / "run.csv")[-1][0]) < 3.4


def test_a_reader_that_goes_ends_it(hwtally):
    with hwtally.start("record", "-e", "mem.total", "-i", "10ms", "--format", "csv") as process:
        assert process.stdout.readline() == "time (seconds),mem.total (bytes)\n"
        process.stdout.close()
        assert process.wait(timeout=60) == 0
    assert not list(hwtally.folder.iterdir())


def test_a_process_is_followed_until_it_ends(hwtally):
    with subprocess.Popen([hwtally.workload, "listen", "touch", "4000"], stdin=subprocess.PIPE) as target:
        with hwtally.start("record", "-p", target.pid, "-e", "faults", "-i", "10ms", "-o", "run.csv") as process:
            wait_for_lines(hwtally.folder / "run.csv", 2)
            target.stdin.close()
            assert process.wait(timeout=60) == 0
    assert 4000 <= sum(int(row[1] or 0) for row in table_of(hwtally.folder / "run.csv")[1:]) < 4200


@pytest.mark.parametrize("arguments, words", [
    (["-i", "0"], ["-i", "above zero"]),
    (["-i", "0ms"], ["-i", "above zero"]),
    (["-i", "500us"], ["1 ms"]),
    (["-i", "100"], ["unit"]),
    (["-n", "0"], ["-n"]),
    (["-d", "soon"], ["-d"]),
    (["-o", "old.hwt"], ["old.hwt", "--force"]),
    (["-o", "a.hwt", "-o", "b.hwt"], ["two recordings"]),
    (["--gpu", "99"], ["99"]),
    (["--per", "thread", "--format", "csv"], ["--per thread", "summary"]),
    (["-e", "mem.usde"], ["mem.used"]),
])
def test_bad_input_is_refused_before_anything_starts(hwtally, arguments, words):
    (hwtally.folder / "old.hwt").write_text("precious")
    message = hwtally.fails("record", *arguments, "touch", "ran", status=125)
    assert all(word in message for word in words), message
    assert [(path.name, path.read_text()) for path in hwtally.folder.iterdir()] == [("old.hwt", "precious")]


def make_host(folder, microjoules):
    zone = folder / "sys/class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    for name, text in {"name": "package-0", "energy_uj": microjoules, "max_energy_range_uj": 262143328850}.items():
        (zone / name).write_text(f"{text}\n")
    return zone / "energy_uj"


def test_four_ranks_on_one_host_count_its_energy_once(as_root):
    """Each rank sees its host use 50 J. Four are on one host, and a fifth on another."""
    for rank in range(5):
        counter = make_host(as_root.folder / f"host{rank}", 1_000_000)
        script = f"echo 51000000 >new && mv new {counter}; exec {as_root.workload} touch 1000"
        as_root.run("stat", "--root", f"host{rank}", "-e", "cpu.energy,faults", "-o", "run.hwt", "sh", "-c", script,
                    env={"PMI_RANK": str(rank)},
                    under=["unshare", "-u", "sh", "-c", f'hostname node{rank // 4} && exec "$@"', "-"])
    files = [f"run.{rank}.hwt" for rank in range(5)]
    merged = totals(as_root.json("report", *files[:4], "--define", "each=cpu.energy / faults"))
    assert (merged["cpu.energy"]["value"], merged["cpu.energy"]["status"]) == (50, "ok")
    assert merged["faults"]["value"] > 4000 and merged["each"]["value"] == pytest.approx(50 / merged["faults"]["value"])
    document = as_root.json("report", *files, "--per", "host,rank")
    assert [(row["scope"], row["value"]) for row in document["values"] if row["metric"] == "cpu.energy"] == [
        ({}, 100), ({"host": "node0"}, 50), ({"host": "node1"}, 50)]


def test_ranks_count_each_gpu_once_whichever_of_them_they_saw(hwtally):
    for rank, gpus in enumerate(["0", "0,1", "1", "2"]):
        hwtally.run("stat", "--gpu", gpus, "-e", "gpu.power", "-o", "run.hwt", "true", env={
            "PMI_RANK": str(rank), "HWTALLY_NVML_LIBRARY": str(hwtally.programs / "fake_nvml.so"),
            "FAKE_NVML": "gpus=3 0:power=100000 1:power=20000 2:power=3000"})
    document = hwtally.json("report", *(f"run.{rank}.hwt" for rank in range(4)))
    assert [(row["scope"].get("gpu"), row["value"]) for row in document["values"] if row["metric"] == "gpu.power"] == [
        (None, 123), (0, 100), (1, 20), (2, 3)]


def test_a_gpu_that_hangs_adds_nothing_to_the_duration(hwtally):
    """The wait for it lasts two seconds, and the command ends in the middle of that."""
    rows = hwtally.stat("-e", "duration,gpu.power", "sh", "-c", "echo power=hang >script; sleep 0.25", env={
        "HWTALLY_NVML_LIBRARY": str(hwtally.programs / "fake_nvml.so"), "FAKE_NVML_FILE": "script"})
    assert 0.25 <= rows["duration"]["value"] < 2 and rows["gpu.power"]["status"] == "partial"


def test_a_change_that_covers_several_samples_is_set_against_their_time(hwtally):
    """/proc/stat moves every 10 ms, and each CPU at a moment of its own."""
    document = hwtally.json("record", "-i", "3ms", "-n", 60, "--per", "cpu",
                            "-e", "cpu.time.total,cpu.time.total.per_second")

    def of_cpu(metric, cpu):
        return [row for row in samples_of(document, metric) if row["scope"].get("cpu") == cpu]

    since, checked = 0, 0
    for change, rate in zip(of_cpu("cpu.time.total", 0), of_cpu("cpu.time.total.per_second", 0)):
        if change["value"] is not None:
            assert rate["value"] == pytest.approx(change["value"] / (change["scope"]["time"] - since))
            since, checked = change["scope"]["time"], checked + 1
    assert checked > 5
    assert sum(row["value"] or 0 for row in of_cpu("cpu.time.total", None)) == pytest.approx(
        totals(document)["cpu.time.total"]["value"])


def test_changes_over_different_times_make_no_ratio(hwtally):
    document = hwtally.json("record", "-i", "3ms", "-n", 60, "-e", "cpu.time.total,task-clock",
                            "--define", "share=task-clock / cpu.time.total", hwtally.workload, "spin", 200)
    changes, shares = samples_of(document, "cpu.time.total"), samples_of(document, "share")
    late = [share for before, change, share in zip(changes[1:], changes[2:], shares[2:])
            if before["value"] is None and change["value"] is not None]
    assert late and all(share["value"] is None and "different times" in share["reason"] for share in late)


def test_the_time_after_a_process_has_ended_is_no_gap_in_its_mean(hwtally):
    with subprocess.Popen([hwtally.workload, "listen"], stdin=subprocess.PIPE) as target:
        document = hwtally.json("record", "-p", target.pid, "-e", "process.rss", "-i", "10ms", "-o", "live.csv",
                                "sh", "-c", f"until [ -s live.csv ]; do sleep .01; done; kill {target.pid}; sleep .3")
    assert samples_of(document, "process.rss")[-2]["value"] is None
    assert totals(document)["process.rss"]["status"] == "ok"


def test_the_peak_of_several_runs_is_that_of_the_highest(hwtally):
    """The first run raises the power to 300 W for a moment, and the second does not."""
    script = "[ -e done ] && exit; touch done; echo power=300000 >script; sleep 0.3; echo >script"
    document = hwtally.json("stat", "-r", 2, "-e", "gpu.power", "sh", "-c", script, env={
        "HWTALLY_NVML_LIBRARY": str(hwtally.programs / "fake_nvml.so"), "FAKE_NVML": "power=100000",
        "FAKE_NVML_FILE": "script"})
    found = statistics_of(document, "gpu.power")
    assert (found["sample_min"], found["sample_max"]) == (100, 300) and found["max"] < 300


def test_a_csv_has_no_total_while_one_of_its_gpus_is_missing(hwtally):
    hwtally.run("record", "-e", "gpu.power", "-i", "1h", "-o", "run.csv", "sh", "-c", "echo 1:power=e15 >script", env={
        "HWTALLY_NVML_LIBRARY": str(hwtally.programs / "fake_nvml.so"), "FAKE_NVML": "gpus=2 power=100000",
        "FAKE_NVML_FILE": "script"})
    assert [row[1:] for row in table_of(hwtally.folder / "run.csv")[1:]] == [["200", "100", "100"], ["", "100", ""]]


def test_one_cpus_bad_file_costs_the_total_only_that_cpu(hwtally):
    cpus = hwtally.folder / "root/sys/devices/system/cpu"
    for cpu, text in enumerate(["1000000", "fast", "3000000"]):
        (cpus / f"cpu{cpu}/cpufreq").mkdir(parents=True)
        (cpus / f"cpu{cpu}/cpufreq/scaling_cur_freq").write_text(text)
    (cpus / "online").write_text("0-2")
    document = hwtally.json("stat", "--root", "root", "--per", "cpu", "-e", "cpu.clock", "true")
    assert [(row["value"], row["status"]) for row in document["values"] if "statistic" not in row] == [
        (2e9, "partial"), (1e9, "ok"), (None, "failed"), (3e9, "ok")]

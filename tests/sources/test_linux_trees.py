"""CPU and memory telemetry, through the command, on trees that stand in for /proc and /sys."""
import itertools
import json
import os
import shutil
import subprocess
import tarfile

import pytest
from pytest import approx

CPUS = "sys/devices/system/cpu"
RAPL = "sys/class/powercap/intel-rapl"
HWMON = "sys/class/hwmon/hwmon"
CGROUP = "sys/fs/cgroup"
RANGE = 262143328850
V1_NO_LIMIT = 9223372036854771712


def zone(suffix, name, joules):
    return {f"{RAPL}{suffix}/name": name, f"{RAPL}{suffix}/energy_uj": joules * 10**6,
            f"{RAPL}{suffix}/max_energy_range_uj": RANGE}


def chip(number, name, **degrees):
    files = {f"{HWMON}{number}/name": name}
    for index, (label, value) in enumerate(degrees.items(), 1):
        files[f"{HWMON}{number}/temp{index}_label"] = label.replace("_", " ")
        files[f"{HWMON}{number}/temp{index}_input"] = value * 1000
    return files


def stalls(some, full):
    return "\n".join(f"{extent} avg10=9.00 avg60=9.00 avg300=9.00 total={total}"
                     for extent, total in (("some", some), ("full", full)))


def cpu_stat(used, periods, throttled, held):
    return f"usage_usec {used}\nuser_usec 1\nnr_periods {periods}\nnr_throttled {throttled}\nthrottled_usec {held}"


BEFORE = {
    "proc/stat": "cpu  1000 100 500 8000 200 10 20 30 400 40\ncpu0 500 50 250 4000 100 5 10 15 200 20\n"
                 "cpu2 500 50 250 4000 100 5 10 15 200 20\nintr 1 2 3",
    "proc/meminfo": "MemTotal: 8000 kB\nMemFree: 1000 kB\nMemAvailable: 5000 kB\nSwapCached: 1 kB\nSwapTotal: 400 kB\n"
                    "SwapFree: 300 kB\nCommitLimit: 4400 kB\nCommitted_AS: 6000 kB",
    "proc/pressure/io": stalls(5000000, 2000000),
    "proc/self/cgroup": "0::/pod/app",
    "proc/self/mountinfo": f"30 1 0:26 / /{CGROUP} rw,nosuid shared:4 - cgroup2 cgroup2 rw",
    f"{CPUS}/online": "0,2",
    f"{CPUS}/cpu0/cpufreq/scaling_cur_freq": 1000000,
    f"{CPUS}/cpu1/cpufreq/scaling_cur_freq": 9000000,
    f"{CPUS}/cpu2/cpufreq/scaling_cur_freq": 3000000,
    **zone(":0", "package-0", 100), **zone(":0:0", "core", 50), **zone(":0:1", "dram", 10),
    **zone(":1", "package-1", 262140), **zone(":2", "psys", 500), **zone("-mmio:0", "package-0", 100),
    **chip(0, "nvme", Composite=99), **chip(1, "coretemp", Core_0=70, Package_id_0=61),
    f"{CGROUP}/pod/cpu.max": "150000 100000",
    f"{CGROUP}/pod/cpu.stat": cpu_stat(0, 100, 10, 1000000),
    f"{CGROUP}/pod/memory.max": 1 << 30,
    f"{CGROUP}/pod/app/cpu.max": "100000 50000",
    f"{CGROUP}/pod/app/cpu.stat": cpu_stat(7000000, 5, 0, 0),
    f"{CGROUP}/pod/app/memory.max": "max",
    f"{CGROUP}/pod/app/memory.current": 5000,
    f"{CGROUP}/pod/app/memory.stat": "anon 1\nactive_file 7\ninactive_file 1200",
    f"{CGROUP}/pod/app/memory.events": "oom 9\noom_kill 1\noom_group_kill 0",
}
CHANGES = {
    "proc/stat": "cpu  1060 120 530 8050 220 14 26 40 450 50\ncpu0 550 70 270 4000 100 9 16 15 250 30\n"
                 "cpu2 510 50 260 4050 120 5 10 25 200 20\nintr 1 2 3",
    "proc/pressure/io": stalls(5003000, 2001000),
    **zone(":0", "package-0", 130), **zone(":0:0", "core", 70), **zone(":0:1", "dram", 14),
    **zone(":1", "package-1", 2), **zone(":2", "psys", 600), **zone("-mmio:0", "package-0", 130),
    f"{CGROUP}/pod/cpu.stat": cpu_stat(0, 120, 15, 1250000),
    f"{CGROUP}/pod/app/cpu.stat": cpu_stat(7500000, 6, 0, 0),
    f"{CGROUP}/pod/app/memory.events": "oom 20\noom_kill 3\noom_group_kill 0",
}
EXPECTED = {
    "cpu.busy": 60, "cpu.user": 40, "cpu.system": 20, "cpu.iowait": 10, "cpu.steal": 5, "cpu.time.idle": 0.5,
    "cpu.clock": 2e9, "cpu.temperature": 61, "cpu.energy": 30 + 3.32885 + 2, "mem.energy": 4,
    "mem.total": 8000 << 10, "mem.free": 1000 << 10, "mem.available": 5000 << 10, "mem.used": 3000 << 10,
    "mem.swap.total": 400 << 10, "mem.swap.used": 100 << 10, "mem.commit_limit": 4400 << 10,
    "mem.committed": 6000 << 10, "mem.commit_peak": 6000 << 10,
    "pressure.io.some.time": 0.003, "pressure.io.full.time": 0.001,
    "cgroup.cpu.limit": 1.5, "cgroup.cpu.time": 0.5, "cgroup.cpu.throttled": 25, "cgroup.cpu.throttled_time": 0.25,
    "cgroup.mem.limit": 1 << 30, "cgroup.mem.used": 5000, "cgroup.mem.working_set": 3800, "cgroup.mem.oom_kills": 2,
}
STEP = ["sh", "-c", "ln -s t1 next && mv -T next root"]


def plant(folder, before, changes=None):
    """Makes `root`, a link to the first of two trees. The command STEP turns it to the second."""
    for tree, files in (("t0", before), ("t1", {**before, **(changes or {})})):
        (folder / tree).mkdir()
        for name, text in files.items():
            (folder / tree / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / tree / name).write_text(f"{text}\n")
    (folder / "root").symlink_to("t0")
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)


def measure(hwtally, names, *more):
    return hwtally.stat("--root", "root", "-e", ",".join(names), *more, "--", *STEP)


def check(hwtally, expected):
    """A text stands for a status."""
    rows = measure(hwtally, expected)
    assert {name: row["value"] if row["status"] == "ok" else row["status"] for name, row in rows.items()} == {
        name: value if isinstance(value, str) else approx(value) for name, value in expected.items()}
    return rows


def samples(hwtally, names, *more):
    """The rows of `record` for each metric and CPU, in order of time. All CPUs together are None."""
    hwtally.run("record", "--root", "root", "-e", ",".join(names), "-o", "samples.jsonl", *more)
    series = {}
    for row in map(json.loads, (hwtally.folder / "samples.jsonl").read_text().splitlines()):
        if "time" in row["scope"]:
            series.setdefault((row["metric"], row["scope"].get("cpu")), []).append(row)
    return series


def last_samples(hwtally, names, *more):
    return {key: rows[-1]["value"] for key, rows in samples(hwtally, names, "-i", "60s", *more, "--", *STEP).items()}


def test_every_value_of_a_whole_machine(anyone, folder):
    plant(folder, BEFORE, CHANGES)
    check(anyone, EXPECTED)


def test_a_sample_has_every_value_too(anyone, folder):
    plant(folder, BEFORE, CHANGES)
    assert last_samples(anyone, EXPECTED) == approx({(name, None): value for name, value in EXPECTED.items()})


def test_each_cpu_has_its_own_share_and_clock(hwtally, folder):
    plant(folder, BEFORE, CHANGES)
    assert last_samples(hwtally, ["cpu.busy", "cpu.clock"], "--per", "cpu") == approx({
        ("cpu.busy", None): 60, ("cpu.busy", 0): 100, ("cpu.busy", 2): 20,
        ("cpu.clock", None): 2e9, ("cpu.clock", 0): 1e9, ("cpu.clock", 2): 3e9})


def test_a_machine_that_stands_still_has_levels_and_no_rates(hwtally, folder):
    plant(folder, BEFORE)
    series = samples(hwtally, ["cpu.busy", "cpu.power", "cpu.temperature"], "-i", "5ms", "-n", 3)
    assert [[row["status"] for row in rows] for rows in series.values()] == [["not_counted"] * 3] * 2 + [["ok"] * 3]


def test_rates_are_changes_over_time(hwtally, folder):
    plant(folder, BEFORE, CHANGES)
    amounts = {"cpu.power": 35.32885, "mem.power": 4, "pressure.io.some": 0.3, "cgroup.cpu.used": 0.5}
    step = f"sleep 0.3; {STEP[-1]}"
    rows = hwtally.stat("--root", "root", "-e", ",".join([*amounts, "duration"]), "--", "sh", "-c", step)
    for name, amount in amounts.items():
        assert rows[name]["value"] * rows["duration"]["value"] == approx(amount, rel=0.3), name
    assert [rows[name]["unit"] for name in amounts] == ["watts", "watts", "percent", ""]


def test_an_empty_tree_has_no_number_and_doctor_has_a_fix_for_each(hwtally, folder):
    plant(folder, {})
    check(hwtally, dict.fromkeys(EXPECTED, "unsupported"))
    listed = hwtally.list("--root", "root", "/linux")
    assert [name for name in listed if listed[name]["status"] != "unsupported"] == ["/linux/process.rss_peak"]
    report = json.loads(hwtally.run("doctor", "--root", "root", "--format", "json").stdout)
    findings = [finding for finding in report["findings"] if finding["source"] == "linux"]
    assert {finding["cause"] for finding in findings} == {
        "no_procfs", "no_cpufreq", "no_rapl", "no_sensor", "no_psi", "no_cgroup"}
    assert all(finding["remedy"] for finding in findings)


def test_only_the_files_that_are_asked_for_are_opened(optimised, folder):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    plant(folder, BEFORE)
    optimised.run("stat", "--root", "root", "-e", "mem.used,pressure.io.some", "true", under=["strace", "-o", "calls"])
    calls = (folder / "calls").read_text()
    assert "root/proc/meminfo" in calls and "root/proc/pressure/io" in calls
    others = ("proc/stat", "pressure/cpu", "powercap", "hwmon", "cpufreq", "cgroup")
    assert [word for word in others if word in calls] == []


# ---- Bad files ----

SPOILED = {
    "proc/stat": ["cpu.busy", "cpu.user", "cpu.system", "cpu.iowait", "cpu.steal", "cpu.time.idle"],
    "proc/meminfo": [name for name in EXPECTED if name.startswith("mem.") and name != "mem.energy"],
    "proc/pressure/io": ["pressure.io.some.time", "pressure.io.full.time"],
    f"{RAPL}:1/energy_uj": ["cpu.energy"],
    f"{HWMON}1/temp2_input": ["cpu.temperature"],
    f"{CGROUP}/pod/app/cpu.max": ["cgroup.cpu.limit"],
    f"{CGROUP}/pod/app/cpu.stat": ["cgroup.cpu.time"],
    f"{CGROUP}/pod/memory.max": ["cgroup.mem.limit"],
    f"{CGROUP}/pod/app/memory.current": ["cgroup.mem.used", "cgroup.mem.working_set"],
}
FAULTS = {
    "empty": (lambda path: path.write_text(""), "failed", "is empty"),
    "garbled": (lambda path: path.write_bytes(b"12\xff\x1b[2J\x00 34"), "failed", "is garbled"),
    "too_large": (lambda path: path.write_text("9" * 100000), "failed", "is garbled"),
    "folder": (lambda path: path.mkdir(), "failed", "Is a directory"),
    "fifo": (os.mkfifo, "failed", "Illegal seek"),
    "unreadable": (lambda path: path.touch(0), "denied", "read"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("half", [0, 1])
def test_a_bad_file_affects_its_own_values_alone(as_user, folder, fault, half):
    spoil, status, words = FAULTS[fault]
    files = list(SPOILED)[half::2]
    plant(folder, BEFORE, CHANGES)
    for path in (folder / tree / file for tree in ("t0", "t1") for file in files):
        path.unlink()
        spoil(path)
    rows = check(as_user, {**EXPECTED, **{name: status for file in files for name in SPOILED[file]}})
    for file in files:
        for name in SPOILED[file]:
            assert words in rows[name]["reason"] and os.path.basename(file) in rows[name]["reason"]


def test_a_file_that_vanishes_leaves_a_gap_in_its_own_column(hwtally, folder):
    plant(folder, BEFORE)
    series = samples(hwtally, ["mem.total", "cpu.clock"], "-i", "10ms", "--",
                     "sh", "-c", "mv root/proc/meminfo away; sleep 0.4; mv away root/proc/meminfo")
    stretches = [[key for key, _ in itertools.groupby((row["status"], row["value"]) for row in rows)]
                 for rows in series.values()]
    assert stretches == [[("ok", 8000 << 10), ("failed", None), ("ok", 8000 << 10)], [("ok", 2e9)]]


def test_one_bad_line_of_meminfo_leaves_the_others(hwtally, folder):
    plant(folder, {"proc/meminfo": "MemTotal: 8 kB\nMemFree: -1 kB\nCommitLimit: 4 kB\nCommitted_AS: 5 MB"})
    check(hwtally, {"mem.total": 8192, "mem.free": "failed", "mem.commit_limit": 4096, "mem.committed": "failed",
                    "mem.available": "unsupported", "mem.used": "unsupported"})


def test_energy_that_only_root_may_read_is_refused_by_strict_with_the_fix(as_user, folder):
    plant(folder, BEFORE)
    (folder / "t0" / f"{RAPL}:0/energy_uj").chmod(0)
    message = as_user.fails("stat", "--root", "root", "--strict", "-e", "cpu.power", "touch", "ran", status=125)
    assert "chmod a+r" in message and not (folder / "ran").exists()
    assert as_user.list("--root", "root", "cpu.energy")["cpu.energy"]["status"] == "denied"


def test_a_zone_without_a_name_does_not_shorten_the_sum(hwtally, folder):
    plant(folder, {**BEFORE, f"{RAPL}:1/name": ""}, {**CHANGES, f"{RAPL}:1/name": ""})
    check(hwtally, {"cpu.energy": "failed", "mem.energy": 4})


@pytest.mark.parametrize("no_clock", ["<unknown>", 4294967295])
def test_what_leaves_out_a_cpu_or_a_package_is_partial(hwtally, folder, no_clock):
    plant(folder, {**BEFORE, f"{CPUS}/cpu2/cpufreq/scaling_cur_freq": no_clock, **chip(2, "k10temp", Tctl=-274)})
    rows = measure(hwtally, ["cpu.clock", "cpu.temperature"])
    assert [row["value"] for row in rows.values()] == approx([1e9, 61])
    assert {row["status"] for row in rows.values()} == {"partial"}


# ---- Other machines ----

@pytest.mark.parametrize("files, degrees", [
    ({**chip(0, "coretemp", Package_id_0=40), **chip(10, "coretemp", Package_id_1=48, Core_0=90)}, 48),
    (chip(0, "coretemp", Core_0=41, Core_1=44), 44),
    (chip(0, "k10temp", Tctl=77, Tdie=50, Tccd1=80), 50),
    (chip(0, "k10temp", Tctl=55, Tccd1=80), 55),
    ({f"{HWMON}0/name": "cpu_thermal", f"{HWMON}0/temp1_input": -5500}, -5.5),
    ({"sys/class/thermal/thermal_zone0/type": "acpitz", "sys/class/thermal/thermal_zone0/temp": 90000,
      "sys/class/thermal/thermal_zone1/type": "x86_pkg_temp", "sys/class/thermal/thermal_zone1/temp": 47000}, 47),
    (chip(0, "amdgpu", edge=60), "unsupported"),
])
def test_the_temperature_is_the_hottest_packages(hwtally, folder, files, degrees):
    plant(folder, files)
    check(hwtally, {"cpu.temperature": degrees})


@pytest.mark.parametrize("line, hertz", [
    ("cpu MHz\t\t: {}.500", 1.0505e9), ("BogoMIPS\t: {}.00", "unsupported"), ("cpu MHz\t\t: Unknown", "failed")])
def test_without_cpufreq_the_clock_is_from_cpuinfo(hwtally, folder, line, hertz):
    plant(folder, {"proc/cpuinfo": "".join(
        f"processor\t: {cpu}\nmodel name\t: Common KVM processor\n{line.format(1000 + cpu)}\n"
        f"flags\t\t:{' fpu' * 300}\n\n"
        for cpu in range(101))})
    check(hwtally, {"cpu.clock": hertz})


def test_cgroup_v1_beside_v2_in_a_container(hwtally, folder):
    cpu, memory = f"{CGROUP}/cpu,cpuacct", "mnt/my memory"
    plant(folder, {
        "proc/self/cgroup": "5:cpuset:/other\n4:memory:/docker/a:b/job\n3:cpu,cpuacct:/docker/a:b\n0::/",
        "proc/self/mountinfo": "\n".join([
            f"1 0 0:1 / /{CGROUP}/unified rw - cgroup2 cgroup2 rw",
            f"2 0 0:2 / /{CGROUP}/cpuset rw - cgroup cgroup rw,cpuset",
            f"3 0 0:3 /docker/a:b /{cpu} ro master:1 - cgroup cgroup rw,cpu,cpuacct",
            "4 0 0:4 /docker/a /mnt/neighbour ro - cgroup cgroup rw,memory",
            "5 0 0:4 /docker/a:b /mnt/my\\040memory ro - cgroup cgroup rw,memory"]),
        f"{cpu}/cpu.cfs_quota_us": 50000, f"{cpu}/cpu.cfs_period_us": 100000, f"{cpu}/cpuacct.usage": 10**9,
        f"{cpu}/cpu.stat": "nr_periods 0\nnr_throttled 0\nthrottled_time 0",
        f"{memory}/memory.limit_in_bytes": 9000, f"{memory}/job/memory.limit_in_bytes": V1_NO_LIMIT,
        f"{memory}/job/memory.usage_in_bytes": 700,
        f"{memory}/job/memory.stat": "inactive_file 1\nhierarchical_memory_limit 8000\ntotal_inactive_file 200",
        f"{memory}/job/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 4",
    }, {f"{cpu}/cpuacct.usage": 3 * 10**9,
        f"{cpu}/cpu.stat": "nr_periods 10\nnr_throttled 4\nthrottled_time 500000000"})
    check(hwtally, {"cgroup.cpu.limit": 0.5, "cgroup.cpu.time": 2, "cgroup.cpu.throttled": 40,
                    "cgroup.cpu.throttled_time": 0.5, "cgroup.mem.limit": 8000, "cgroup.mem.used": 700,
                    "cgroup.mem.working_set": 500, "cgroup.mem.oom_kills": 0})


@pytest.mark.parametrize("files", [
    {"proc/self/cgroup": "0::/", f"{CGROUP}/cpu.max": "max 100000", f"{CGROUP}/memory.max": "max"},
    {"proc/self/cgroup": "0::/", f"{CGROUP}/cpu.stat": "usage_usec 1"},
    {"proc/self/cgroup": "2:cpu:/\n1:memory:/", f"{CGROUP}/cpu/cpu.cfs_quota_us": -1,
     f"{CGROUP}/cpu/cpu.cfs_period_us": 100000, f"{CGROUP}/memory/memory.limit_in_bytes": V1_NO_LIMIT},
])
def test_no_limit_is_no_number(hwtally, folder, files):
    plant(folder, files)
    check(hwtally, {"cgroup.cpu.limit": "undefined", "cgroup.mem.limit": "undefined"})


@pytest.mark.parametrize("path", ["/../pod/app", "/elsewhere"])
def test_a_cgroup_that_is_not_mounted_does_not_borrow_anothers_values(hwtally, folder, path):
    plant(folder, {**BEFORE, "proc/self/cgroup": f"0::{path}", f"{CGROUP}/memory.max": 1,
                   "sys/fs/pod/app/cpu.max": "1 1"})
    check(hwtally, dict.fromkeys(["cgroup.cpu.limit", "cgroup.mem.limit", "cgroup.mem.used"], "unsupported"))


# ---- Captured machines ----

def test_two_snapshots_of_a_virtual_machine(hwtally, folder, reference_data):
    series = reference_data / "telemetry" / "series" / "vm-2cpu"
    expected = json.loads((series / "expected.json").read_text())
    for name, target in (("t0", series / "t0"), ("t1", series / "t1"), ("root", "t0")):
        (folder / name).symlink_to(target)
    ticks = expected["cpu"]["cpu"]["delta_ticks"]
    modes = [mode for mode in ticks if not mode.startswith("guest")]
    rows = measure(hwtally, ["cpu.busy", "cpu.steal", *(f"cpu.time.{mode}" for mode in modes)])
    assert rows["cpu.busy"]["value"] == approx(expected["cpu"]["cpu"]["busy_percent"], abs=1e-4)
    assert rows["cpu.steal"]["value"] == approx(expected["cpu"]["cpu"]["steal_percent"], abs=1e-4)
    assert [rows[f"cpu.time.{mode}"]["value"] for mode in modes] == approx([ticks[mode] / 100 for mode in modes])
    check(hwtally, memory_values(expected["memory_bytes_t1"]))
    (folder / "root").unlink()
    (folder / "root").symlink_to("t0")
    shares = last_samples(hwtally, ["cpu.busy"], "--per", "cpu")
    for cpu in (0, 1):
        assert shares["cpu.busy", cpu] == approx(expected["cpu"][f"cpu{cpu}"]["busy_percent"], abs=1e-4)


def memory_values(lines):
    names = {"MemTotal": "mem.total", "MemFree": "mem.free", "MemAvailable": "mem.available",
             "CommitLimit": "mem.commit_limit", "Committed_AS": "mem.committed"}
    return {names[line]: "unsupported" if value is None else value for line, value in lines.items()}


def test_node_exporters_machine(hwtally, folder, reference_data):
    """Its counters are measured from a copy in which they are all zero."""
    with tarfile.open(reference_data / "telemetry" / "machines.tar.gz") as archive:
        archive.extractall(folder, [member for member in archive if "cpu-node-exporter" in member.name])
    (folder / "machines" / "cpu-node-exporter").rename(folder / "t1")
    shutil.copytree(folder / "t1", folder / "t0", symlinks=True)
    (folder / "root").symlink_to("t0")
    for name, text in {"proc/stat": "cpu " + " 0" * 10, f"{RAPL}:0/energy_uj": "0",
                       **{f"proc/pressure/{name}": stalls(0, 0) for name in ("cpu", "io", "memory")}}.items():
        (folder / "t0" / name).write_text(text)
    expected = json.loads((folder / "t1" / "expected.json").read_text())
    check(hwtally, {
        **memory_values(expected["memory_bytes"]),
        **{f"cpu.time.{mode}": time for mode, time in expected["cpu_seconds"]["cpu"].items() if "guest" not in mode},
        **{f"pressure.{resource}.{extent}.time": time for resource in ("cpu", "io", "memory")
           for extent, time in expected["pressure_total_s"][resource].items()},
        "cpu.clock": sum(expected["cpu_clock_hz"].values()) / len(expected["cpu_clock_hz"]),
        "cpu.energy": expected["rapl"]["package-0"]["energy_j"],
        "cpu.temperature": max(chip["Physical id 0"] for chip in expected["temperatures_c"].values()),
        "mem.energy": "unsupported"})

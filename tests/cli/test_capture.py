"""`hwtally doctor --capture`: the replay gives what the machine gave, and tells nobody whose it is."""
import gzip
import json
import os
import re
import socket
import subprocess
import tarfile

import pytest

MACHINES = ["amd-phoenix-apu", "amd-r7-240", "amd-rx6900xt", "amd-rx7600s", "amd-rx9070xt-deepsleep",
            "amd-strixpoint-apu", "amd-vangogh-apu", "amd-vega56-power-input", "composite-i915-nvidia-asleep",
            "cpu-node-exporter", "intel-a380-i915", "intel-b580-xe"]
TELEMETRY = "cpu.*,mem.*,gpu.*,cgroup.*"
# Deep enough that paths and links pass the 100 bytes of a plain tar header.
GPU = "sys/devices/pci0000:00/" + "/".join(f"0000:{bus:02x}:00.0" for bus in range(7))
BATTERY = "sys/devices/vmbus/5ec2e700-1111-2222-3333-444455556666/hid-5e:c2:e7:aa:bb:cc-battery"
CGROUP = "home/SECRET user/cgroups"
GPU_METRICS = bytes([120, 0, 1, 3]) + bytes(range(116))
FILES = {
    "proc/meminfo": "MemTotal: 8000000 kB\nMemAvailable: 6000000 kB\nCommitLimit: 4000000 kB\nCommitted_AS: 1000 kB\n",
    "proc/stat": "cpu  10 0 10 100 0 0 0 0 0 0\ncpu0 10 0 10 100 0 0 0 0 0 0\n",
    "proc/cpuinfo": "processor\t: 0\nmodel name\t: Planted CPU\ncpu MHz\t\t: 1234.000\n\nSerial\t\t: SECRET0001\n",
    "proc/cmdline": "root=UUID=SECRET\n",
    "proc/sys/kernel/hostname": "SECRET-host\n",
    "proc/70/comm": "SECRET-trainer\n",
    "proc/70/cmdline": "SECRET-trainer\0--token\0SECRET\0",
    "proc/70/environ": "KEY=SECRET\0",
    "proc/70/stat": "70 (SECRET) a\nSECRET) S 1 70 70 0\n",
    "proc/70/statm": "900 300 0 0 0 0 0\n",
    "proc/70/status": "Name:\tSECRET-trainer\nState:\tS (sleeping)\nUid:\t31337\t31337\nVmHWM:\t 2000 kB\n",
    "proc/70/cgroup": "3:name=SECRET:/SECRET\n0::/SECRET.slice/SECRET job/SECRET-step\n",
    "proc/70/mountinfo": "20 1 8:1 / /home/SECRET rw - nfs SECRET-server:/SECRET rw,addr=SECRET\n"
                         "21 1 0:9 /SECRET.slice /home/SECRET\\040user/cgroups rw shared:4 - cgroup2 SECRET "
                         "rw,release_agent=/SECRET\n",
    "proc/70/fdinfo/4": "pos:\t0\ndrm-driver:\tamdgpu\ndrm-client-id:\t9\ndrm-client-name:\tSECRET\n"
                        "drm-pdev:\t0000:06:00.0\ndrm-memory-vram:\t2048 KiB\ndrm-engine-gfx:\t5000 ns\n",
    "proc/70/fdinfo/5": "pos:\t0\nlock:\tSECRET\n",
    f"{CGROUP}/memory.max": "max\n",
    f"{CGROUP}/SECRET job/memory.max": "3000000\n",
    f"{CGROUP}/SECRET job/SECRET-step/memory.max": "max\n",
    f"{CGROUP}/SECRET job/SECRET-step/memory.current": "1000000\n",
    f"{CGROUP}/SECRET job/SECRET-step/memory.stat": "inactive_file 0\n",
    "sys/devices/system/cpu/online": "0\n",
    "sys/class/kfd/kfd/topology/nodes/1/properties": "simd_count 8\nlocation_id 1536\nunique_id 3133731337\n"
                                                     "hive_id 3133700\n",
    f"{GPU}/uevent": "DRIVER=amdgpu\nPCI_CLASS=30000\nPCI_ID=1002:73BF\nPCI_SLOT_NAME=0000:06:00.0\n",
    f"{GPU}/power/runtime_status": "active\n",
    f"{GPU}/unique_id": "5ec2e75ec2e70000\n",
    f"{GPU}/serial_number": "SECRET\n",
    f"{GPU}/gpu_busy_percent": "37\n",
    f"{GPU}/gpu_metrics": GPU_METRICS,
    f"{GPU}/mem_info_vram_used": "4096\n",
    f"{GPU}/drm/card0/dev": "226:0\n",
    f"{GPU}/drm/renderD128/dev": "226:128\n",
    f"{GPU}/hwmon/hwmon1/name": "amdgpu\n",
    f"{GPU}/hwmon/hwmon1/temp1_input": "45000\n",
    f"{GPU}/hwmon/hwmon1/temp1_label": "edge\n",
    f"{BATTERY}/hwmon0/name": "hid_5e:c2:e7:aa:bb:cc_battery\n",
}
LINKS = {
    "proc/self": "70",
    "proc/70/fd/4": "/dev/dri/renderD128",
    "proc/70/fd/5": "/home/SECRET/thesis.txt",
    "proc/70/exe": "/opt/SECRET/trainer",
    "sys/bus/pci/devices/0000:06:00.0": f"../../../../{GPU}",
    "sys/class/drm/card0": f"../../../{GPU}/drm/card0",
    "sys/class/drm/renderD128": f"../../../{GPU}/drm/renderD128",
    "sys/class/hwmon/hwmon0": f"../../../{BATTERY}/hwmon0",
    f"{GPU}/drm/card0/device": "../../../0000:06:00.0",
    f"{GPU}/drm/renderD128/device": "../../../0000:06:00.0",
}


@pytest.fixture
def planted(folder):
    root = folder / "machine"
    for name in [*FILES, *LINKS]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, content in FILES.items():
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    return root


@pytest.fixture(scope="module")
def machines(reference_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    subprocess.run(["tar", "-xf", reference_data / "telemetry" / "machines.tar.gz", "-C", folder], check=True)
    return folder / "machines"


def capture(hwtally, *arguments, name="capture.tar", **more):
    """Captures, and unpacks with GNU tar as the same user."""
    said = hwtally.run("doctor", "--capture", name, *arguments, **more).stderr
    assert said.startswith(f"Wrote {name}: ")
    unpacked = subprocess.run(["sh", "-c", 'mkdir replay && tar -xf "$0" -C replay', name], capture_output=True,
                              **hwtally.popen_arguments())
    assert (unpacked.returncode, unpacked.stderr) == (0, b"")
    return hwtally.folder / "replay"


def samples(hwtally, root, *arguments):
    """The second sample, in which rates have numbers too."""
    lines = hwtally.run("record", "-i", "200ms", "-n", "2", "--root", root, "--format", "jsonl", "-o", "-",
                        *(arguments or ["-e", TELEMETRY])).stdout
    return {(row["metric"], row["scope"].get("gpu")): (row["status"], row["value"])
            for row in map(json.loads, lines.splitlines()) if "time" in row["scope"]}


def without_integrals(values):
    """Energy that is summed from power, or that stands still, depends on how long the interval happened to be."""
    def is_timed(metric, status, value):
        stands_still = metric in ("gpu.energy", "gpu.power") and (status == "not_counted" or value == 0)
        return status == "estimated" or stands_still
    return {key: ("timed", None) if is_timed(key[0], *outcome) else outcome for key, outcome in values.items()}


def observe(hwtally, root):
    doctor = hwtally.json("doctor", "--root", root)
    return {"devices": [{**device, "uuid": None} for device in doctor["devices"]],
            "findings": [(found["source"], found["subject"], found["status"]) for found in doctor["findings"]],
            "list": {name: metric["status"] for name, metric in hwtally.list(TELEMETRY, "--root", root).items()},
            "samples": without_integrals(samples(hwtally, root))}


def opened_under(root, trace):
    """The files under the root that strace saw being opened for their content."""
    paths = re.findall(rf"^(?!.*O_PATH).* = \d+<{re.escape(str(root))}/(.*)>$", trace.read_text(), re.MULTILINE)
    return {path for path in paths if (root / path).is_file()}


STRACE = ["strace", "-f", "-y", "-s", "999", "-e", "trace=open,openat", "-o", "trace"]


@pytest.mark.parametrize("name", MACHINES)
def test_a_real_machine_replays(optimised, machines, name):
    replay = capture(optimised, "--root", machines / name)
    original = observe(optimised, machines / name)
    assert any(status == "ok" for status, _ in original["samples"].values())
    assert observe(optimised, replay) == original


@pytest.mark.parametrize("name", ["amd-vangogh-apu", "intel-b580-xe", "cpu-node-exporter"])
def test_whatever_a_recording_opens_is_captured_whole(optimised, machines, name):
    root = machines / name
    replay = capture(optimised, "--root", root)
    optimised.run("record", "-n", "2", "-i", "10ms", "-e", TELEMETRY, "--root", root, "-o", "-", under=STRACE)
    opened = opened_under(root, optimised.folder / "trace")
    assert len(opened) > 5
    assert [path for path in opened if (replay / path).read_bytes() != (root / path).read_bytes()] == []


def test_secrets_are_left_out_and_the_rest_replays(anyone, planted):
    replay = capture(anyone, "--root", planted)
    packed = (anyone.folder / "capture.tar").read_bytes()
    assert re.findall(rb"(?i)(?:secret|5e.?c2.?e7|31337).{0,40}", packed) == []
    replayed = observe(anyone, replay)
    assert replayed == observe(anyone, planted)
    known = {("cpu.clock", None): 1234e6, ("mem.available", None): 6000000 * 1024, ("gpu.busy", 0): 37,
             ("gpu.temperature", 0): 45, ("cgroup.mem.used", None): 1000000, ("cgroup.mem.limit", None): 3000000}
    assert {key: replayed["samples"][key] for key in known} == {key: ("ok", value) for key, value in known.items()}
    assert (replay / GPU / "gpu_metrics").read_bytes() == GPU_METRICS
    for name in "proc/self", "proc/70/fd/4", "sys/class/drm/card0", f"{GPU}/drm/card0/device":
        assert os.readlink(replay / name) == LINKS[name]


def test_a_process_on_the_gpu_replays(hwtally, planted):
    pid = 1 << 22  # above any real one
    (planted / "proc/70/status").unlink()
    (planted / "proc/70").rename(planted / f"proc/{pid}")
    replay = capture(hwtally, "--root", planted)
    values = samples(hwtally, replay, "-p", pid, "-e", "process.gpu.memory,process.rss")
    assert "no running process" in hwtally.fails("record", "-n", "1", "--root", replay, "-p", pid + 1, status=125)
    assert values["process.gpu.memory", 0] == ("ok", 2 << 20)
    assert values["process.rss", None] == ("ok", 300 * os.sysconf("SC_PAGESIZE"))
    assert b"SECRET" not in (hwtally.folder / "capture.tar").read_bytes()


@pytest.mark.parametrize("status", ["active", "suspended"])
def test_the_sensors_of_a_gpu_are_opened_only_while_it_is_awake(optimised, planted, status):
    (planted / GPU / "power/runtime_status").write_text(status + "\n")
    replay = capture(optimised, "--root", planted, under=STRACE)
    sensors = {f"{GPU}/gpu_busy_percent", f"{GPU}/gpu_metrics", f"{GPU}/hwmon/hwmon1/temp1_input", "proc/70/fdinfo/4"}
    assert sensors & opened_under(planted, optimised.folder / "trace") == (sensors if status == "active" else set())
    assert samples(optimised, replay)["gpu.busy", 0] == (("ok", 37) if status == "active" else ("asleep", None))


def test_what_cannot_be_read_stays_so(as_user, planted):
    closed = ["proc/meminfo", "proc/70/fd", f"{GPU}/power"]
    for name in closed:
        (planted / name).chmod(0)
    try:
        original = observe(as_user, planted)
        replay = capture(as_user, "--root", planted)
    finally:
        for name in closed:
            (planted / name).chmod(0o755)
    assert original["samples"]["mem.total", None] == ("denied", None)
    assert observe(as_user, replay) == original
    assert "/proc/meminfo: Permission denied" in (replay / "capture.txt").read_text()


def test_a_spoiled_tree_neither_hangs_nor_leads_outside(hwtally, planted):
    (hwtally.folder / "outside").write_text("SECRET\n")
    for name in "proc/meminfo", "proc/stat", "proc/cpuinfo", f"{GPU}/gpu_busy_percent", f"{GPU}/mem_info_vram_used":
        (planted / name).unlink()
    os.mkfifo(planted / "proc/meminfo")
    (planted / "proc/stat").symlink_to("stat")
    (planted / "proc/cpuinfo").symlink_to(hwtally.folder / "outside")
    (planted / GPU / "gpu_busy_percent").symlink_to(planted / "sys/busy")
    (planted / "sys/busy").write_text("12\n")
    (planted / GPU / "mem_info_vram_used").symlink_to("../" * 11 + "outside")
    replay = capture(hwtally, "--root", planted)
    assert b"SECRET" not in (hwtally.folder / "capture.tar").read_bytes()
    planted.rename(hwtally.folder / "moved")
    assert (replay / GPU / "gpu_busy_percent").read_text() == "12\n"


def test_this_machine(anyone):
    replay = capture(anyone, name="live.tar.gz")
    metrics = "mem.total,mem.commit_limit,cgroup.mem.limit,cgroup.cpu.limit"
    values = samples(anyone, replay, "-e", metrics)
    assert values["mem.total", None] == ("ok", os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"))
    assert values == samples(anyone, "/", "-e", metrics)
    cpus = [anyone.json("doctor", *root)["devices"][0] for root in ([], ["--root", replay])]
    assert cpus[0] == cpus[1]
    assert (replay / "proc/self/status").read_text().startswith("Name:\tprocess\n")
    words = set(re.findall(rb"[\w.-]+", gzip.decompress((anyone.folder / "live.tar.gz").read_bytes())))
    assert len(socket.gethostname()) < 8 or socket.gethostname().encode() not in words


@pytest.mark.parametrize("name, mode", [("a.tar", "r:"), ("a", "r:"), ("a b.tar.gz", "r:gz"), ("a.TGZ", "r:gz")])
def test_python_reads_what_gnu_tar_does(optimised, planted, name, mode):
    replay = capture(optimised, "--root", planted, name=name)
    with tarfile.open(optimised.folder / name, mode) as archive:
        members = archive.getmembers()
        assert archive.extractfile(f"{GPU}/gpu_metrics").read() == GPU_METRICS
    assert {member.name for member in members} == {
        os.path.relpath(os.path.join(folder, name), replay)
        for folder, folders, files in os.walk(replay) for name in folders + files}
    assert {member.name: member.linkname for member in members}["sys/class/drm/card0"] == LINKS["sys/class/drm/card0"]
    assert {(member.uid, member.gid, member.uname, member.gname) for member in members} == {(0, 0, "", "")}


def test_an_existing_file_is_kept(hwtally):
    (hwtally.folder / "old.tar").write_text("precious")
    assert "Remove it" in hwtally.fails("doctor", "--capture", "old.tar", status=2)
    assert (hwtally.folder / "old.tar").read_text() == "precious"


@pytest.mark.parametrize("arguments, more, said", [
    (["missing/a.tar"], {}, "Create its folder"),
    (["a.tar.xz"], {}, ".tar or .tar.gz"),
    (["-"], {}, ".tar or .tar.gz"),
    ([""], {}, ".tar or .tar.gz"),
    (["a.tar", "-o", "a.tar"], {}, "choose another name"),
    (["a.tar", "--root", "missing"], {}, "as the root"),
    (["a.tgz"], {"env": {"HWTALLY_ZLIB_LIBRARY": "/no/such/libz.so"}}, "Install zlib"),
    (["a.tar"], {"under": ["prlimit", "--fsize=512"]}, "Free some space"),
    (["a.tgz"], {"under": ["prlimit", "--fsize=512"]}, "Free some space"),
])
def test_a_capture_that_fails_leaves_nothing(hwtally, arguments, more, said):
    assert said in hwtally.fails("doctor", "--capture", *arguments, status=2, **more)
    assert list(hwtally.folder.iterdir()) == []

"""The drm source on trees of our own: which devices, files that change or go bad, clients, and sleep."""
import os
import struct

import pytest

from sources.drm_tree import Tree, fdinfo, outcomes, record, until

AMD_FILES = {
    "gpu_busy_percent": 40, "mem_info_vram_used": 1 << 30, "hwmon/hwmon3/name": "amdgpu",
    "hwmon/hwmon3/freq1_input": 2100000000, "hwmon/hwmon3/power1_input": 150500000, "hwmon/hwmon3/temp1_input": -5500,
}
AMD_VALUES = {"gpu.busy": 40, "gpu.memory.used": 1 << 30, "gpu.clock": 2.1e9, "gpu.power": 150.5,
              "gpu.temperature": -5.5}


@pytest.fixture
def tree(hwtally):
    return Tree(hwtally)


def table_1_3(hotspot=50, throttlers=0, header=(120, 1, 3)):
    table = bytearray(struct.pack("<HBB", *header).ljust(120, b"\xff"))
    struct.pack_into("<H", table, 6, hotspot)
    struct.pack_into("<H", table, 60, 1200)
    struct.pack_into("<Q", table, 112, throttlers)
    return bytes(table)


def xe_client(client, cycles, total, **more):
    return fdinfo(client, cycles_rcs=cycles, total_cycles_rcs=total, **more)


def gpu_names(tree):
    devices = tree.hwtally.json("doctor", "--root", tree.root)["devices"]
    return [device["name"] for device in devices if device["kind"] == "gpu"]


def test_each_gpu_is_listed_once_and_nothing_else_is(tree):
    tree.write("usr/share/misc/pci.ids", "# list\n1002  AMD\n\t1234  Other\n\t\t1002 744c  Board\n# note\n"
               "\t744c  Navi 31 [Radeon]\r\n10de  NVIDIA\n\t2330  GH100\n8086  Intel\n\t2684  Not NVIDIA's")
    amd = tree.add_gpu("amdgpu", AMD_FILES, pci="0000:0c:00.0", number=1, chip=0x744c)
    tree.link("sys/class/drm/card1-DP-1", tree.folder(f"{amd}/drm/card1/card1-DP-1"))
    tree.write("sys/class/drm/version", "drm 1.1.0")
    tree.add_gpu("amdgpu", {"product_name": "AMD Instinct MI300X", "uevent": ""}, pci="10000:05:00.0", number=2)
    tree.add_gpu("ast", pci="0000:02:00.0", number=0, nodes=["card"], vendor=0x1a03)
    tree.add_gpu("simple-framebuffer", pci=None, number=3, nodes=["card"])
    tree.add_gpu("", pci=None, number=4)
    tree.add_gpu("nvidia", pci="0000:41:00.0", nodes=[], chip=0x2330, kind=0x030200)
    tree.add_gpu("snd_hda_intel", pci="0000:41:00.1", nodes=[], vendor=0x10de, kind=0x040300)
    tree.add_gpu("vfio-pci", pci="0000:42:00.0", nodes=[], vendor=0x10de)
    tree.add_gpu("nvidia", pci="0000:43:00.0", number=5, chip=0x2684)
    tree.add_gpu("panfrost", pci=None, number=6)
    names = gpu_names(tree)
    assert "10de:2684" in names.pop(2)
    assert names == ["AMD Navi 31 [Radeon]", "NVIDIA GH100", "AMD Instinct MI300X", "panfrost"]
    assert [rows["gpu.clock"]["scope"].get("pci") for rows in tree.read_all("gpu.clock").values()] == [
        "0000:0c:00.0", "0000:41:00.0", "0000:43:00.0", "10000:05:00.0", None]


def test_amd_files(anyone):
    tree = Tree(anyone)
    tree.add_gpu("amdgpu", AMD_FILES)
    expected = {**AMD_VALUES, "gpu.fan_speed": "unsupported"}
    assert outcomes(tree.read(",".join(expected))) == expected


@pytest.mark.parametrize("content, words", [
    (b"", "is empty"), ("41 C", "is garbled"), (b"4\x001\n", "is garbled"), ("511000", "is garbled"),
    ("9" * 30, "is garbled"), ("-1", "is garbled")])
def test_a_bad_file_spoils_its_value_alone(tree, content, words):
    tree.add_gpu("amdgpu", {**AMD_FILES, "hwmon/hwmon3/temp1_input": content})
    rows = tree.read(",".join(AMD_VALUES))
    assert outcomes(rows) == {**AMD_VALUES, "gpu.temperature": "failed"}
    assert f"temp1_input {words}" in rows["gpu.temperature"]["reason"]


def test_all_ones_is_no_number_even_where_it_could_be_one(tree):
    tree.add_gpu("amdgpu", {"hwmon/hwmon3/freq1_input": "4294967295", "hwmon/hwmon3/power1_input": "4294967295"})
    assert outcomes(tree.read("gpu.clock,gpu.power")) == {"gpu.clock": "failed", "gpu.power": "failed"}


def test_an_unreadable_file_is_denied(as_user):
    tree = Tree(as_user)
    (tree.root / tree.add_gpu("amdgpu", AMD_FILES) / "gpu_busy_percent").chmod(0)
    assert outcomes(tree.read(",".join(AMD_VALUES))) == {**AMD_VALUES, "gpu.busy": "denied"}


def test_a_file_that_vanishes(tree):
    device = tree.add_gpu("amdgpu", AMD_FILES)
    file = tree.root / device / "hwmon/hwmon3/freq1_input"
    script = [until("grep -qs 2100000000 samples.jsonl"), f"rm {file}", until("grep -q vanished samples.jsonl"),
              f"mv {tree.write('next', 900000000)} {file}", until("grep -q 900000000 samples.jsonl")]
    samples = record(tree.hwtally, "--root", tree.root, "-e", "gpu.clock,gpu.power", "--", "sh", "-c", ";".join(script))
    assert {row["value"] for row in samples["gpu.clock"]} == {2.1e9, None, 9e8}
    assert {row["status"] for row in samples["gpu.clock"] if "has vanished" in row.get("reason", "")} == {"failed"}
    assert {row["value"] for row in samples["gpu.power"]} - {None} == {150.5}


@pytest.mark.parametrize("table, status, words", [
    (b"", "failed", "is empty"), (table_1_3()[:100], "failed", "is garbled"),
    (table_1_3(header=(96, 1, 3)), "failed", "is garbled"), (table_1_3(header=(120, 1, 9)), "unsupported", "1.9")],
    ids=["empty", "cut", "wrong size", "newer"])
def test_a_bad_table_spoils_only_its_own_values(tree, table, status, words):
    tree.add_gpu("amdgpu", {**AMD_FILES, "gpu_metrics": table})
    rows = tree.read(",".join(AMD_VALUES) + ",gpu.media.clock")
    assert outcomes(rows) == {**AMD_VALUES, "gpu.media.clock": status}
    assert words in rows["gpu.media.clock"]["reason"]


@pytest.mark.parametrize("chip, hotspot, bits, any_power_heat", [
    (0x73bf, 110, 1 << 36, [100, 0, 100]), (0x744c, 60, 1 << 36, [0, 0, 0]),
    (0x744c, 105, 1 << 36, ["undefined", 0, "undefined"]), (0x744c, 105, 1 << 36 | 1, [100, 100, "undefined"]),
    (0x744c, 60, 1 << 34, [100, 0, 100]), (0x73bf, 60, 1 << 16, [100, 100, 0])])
def test_amd_throttling(tree, chip, hotspot, bits, any_power_heat):
    tree.add_gpu("amdgpu", {"gpu_metrics": table_1_3(hotspot, bits)}, chip=chip)
    assert list(outcomes(tree.read("gpu.throttled,gpu.throttled.power,gpu.throttled.heat")).values()) == any_power_heat


def test_i915_files(tree):
    gt = "drm/card0/gt"
    device = tree.add_gpu("i915", {
        "hwmon/hwmon1/name": "i915_gt0", "hwmon/hwmon1/energy1_input": 1, "hwmon/hwmon2/name": "i915",
        "hwmon/hwmon2/energy1_input": 5000000, "hwmon/hwmon2/power1_max": 0, "drm/card0/gt_act_freq_mhz": 1300,
        f"{gt}/gt0/rps_act_freq_mhz": 800, f"{gt}/gt1/rps_act_freq_mhz": 1300, f"{gt}/gt0/throttle_reason_status": 1,
        f"{gt}/gt0/throttle_reason_pl1": "?", f"{gt}/gt0/throttle_reason_pl2": 1,
        f"{gt}/gt0/throttle_reason_thermal": 0, f"{gt}/gt0/throttle_reason_ratl": b""})
    tree.will_change(f"{device}/hwmon/hwmon2/energy1_input", 7500000)
    expected = {"gpu.energy": 2.5, "gpu.power_limit": "unsupported", "gpu.clock": 8e8, "gpu.media.clock": 1.3e9,
                "gpu.throttled": 100, "gpu.throttled.power": 100, "gpu.throttled.heat": "failed"}
    assert outcomes(tree.read(",".join(expected))) == expected


def test_xe_without_a_card_sensor_uses_the_packages(tree):
    device = tree.add_gpu("xe", {"hwmon/hwmon2/energy2_label": "pkg", "hwmon/hwmon2/energy2_input": 1000000})
    tree.will_change(f"{device}/hwmon/hwmon2/energy2_input", 4000000)
    assert outcomes(tree.read("gpu.energy")) == {"gpu.energy": 3}


def test_a_platform_gpu(tree):
    device = tree.add_gpu("panfrost", {"devfreq/gpu/cur_freq": 600000000, "profiling": 0}, pci=None)
    tree.add_client(50, fdinfo(1, engine_fragment="0 ns"))
    rows = tree.read("gpu.clock,gpu.busy")
    assert outcomes(rows) == {"gpu.clock": 6e8, "gpu.busy": "unsupported"}
    assert "profiling" in rows["gpu.busy"]["reason"]
    tree.write(f"{device}/profiling", 1)
    tree.write(f"{device}/power/runtime_status", "suspended")
    assert outcomes(tree.read("gpu.clock,gpu.busy")) == {"gpu.clock": "asleep", "gpu.busy": 0}


def test_each_gpu_adds_up_its_own_clients(tree):
    tree.add_gpu("xe")
    tree.add_gpu("xe", pci="0000:04:00.0", number=1)
    for pid, node, cycles in [(50, "renderD128", 100), (51, "card0", 250), (52, "renderD129", 700)]:
        tree.add_client(pid, xe_client(pid, 5, 1000), node=node)
        tree.link(f"later/{pid}/fd", f"../../earlier/{pid}/fd")
        tree.write(f"later/{pid}/fdinfo/5", xe_client(pid, 5 + cycles, 2000))
    (tree.root / "proc").rename(tree.root / "earlier")
    tree.link("proc", "earlier")
    tree.link("next", "later")
    gpus = tree.read_all("gpu.busy", f"mv -T {tree.root}/next {tree.root}/proc")
    assert [rows["gpu.busy"]["value"] for rows in gpus.values()] == pytest.approx([35, 70])


def test_engine_time_is_split_by_kind(tree):
    tree.add_gpu("amdgpu")
    path = tree.add_client(50, fdinfo(1, engine_gfx="700 ns"))
    tree.will_change(path, fdinfo(1, engine_gfx="1700 ns", engine_dec="3000 ns"))
    found = outcomes(tree.read("gpu.busy,gpu.compute.busy,gpu.media.busy"))
    assert found["gpu.busy"] == found["gpu.media.busy"] == pytest.approx(3 * found["gpu.compute.busy"])
    assert found["gpu.busy"] > 0


def test_rocm_work_is_said_to_be_missing(tree):
    tree.add_gpu("amdgpu", AMD_FILES)
    tree.add_client(50, fdinfo(1, memory_vram="4 KiB"))
    tree.link("proc/50/fd/9", "/dev/kfd")
    rows = tree.read("gpu.busy,gpu.compute.busy,gpu.media.busy")
    assert outcomes(rows) == {"gpu.busy": 40, "gpu.compute.busy": "partial", "gpu.media.busy": 0}
    assert "ROCm" in rows["gpu.compute.busy"]["reason"]


def test_a_kernel_without_fdinfo_gives_no_zero(tree):
    tree.add_gpu("i915")
    tree.add_client(50, "pos:\t0\nflags:\t02100002")
    assert set(outcomes(tree.read("gpu.busy,gpu.memory.shared")).values()) == {"unsupported"}


def test_shared_buffers_are_not_counted_twice(tree):
    tree.add_gpu("i915")
    tree.add_client(50, fdinfo(1, resident_system0="10 MiB", shared_system0="4 MiB"))
    tree.add_client(51, fdinfo(2, resident_system0="2048 KiB"))
    assert outcomes(tree.read("gpu.memory.shared")) == {"gpu.memory.shared": 12 << 20}
    tree.add_client(52, fdinfo(3, resident_system0="5 MiB", shared_system0="4 MiB"))
    row = tree.read("gpu.memory.shared")["gpu.memory.shared"]
    assert (row["value"], row["status"]) == (13 << 20, "partial")


@pytest.mark.parametrize("gap, words", [("hidden", "other users"), ("container", "container"), ("garbled", "garbled")])
def test_a_sum_with_a_gap_is_partial(as_user, gap, words):
    tree = Tree(as_user)
    tree.add_gpu("xe")
    tree.will_change(tree.add_client(50, xe_client(1, 0, 1000)), xe_client(1, 300, 2000))
    if gap == "hidden":
        tree.folder("proc/60/fd").chmod(0)
    elif gap == "container":
        tree.link("proc/self/ns/pid", "pid:[4026532999]")
    else:
        tree.add_client(60, b"")
    row = tree.read("gpu.busy")["gpu.busy"]
    assert (row["value"], row["status"]) == (pytest.approx(30), "partial")
    assert words in row["reason"]


@pytest.mark.parametrize("driver, keys, mebibytes", [
    ("amdgpu", {"memory_vram": "3072 KiB", "resident_vram": "3 MiB", "resident_gtt": "50 MiB"}, 6),
    ("i915", {"resident_system0": "5 MiB", "total_system0": "50 MiB"}, 10)])
def test_a_process_has_the_memory_of_its_own_clients(as_user, driver, keys, mebibytes):
    tree, pid = Tree(as_user), os.getpid()
    tree.add_gpu(driver)
    for fd, client in [(5, 1), (6, 1), (7, 2)]:
        tree.add_client(pid, fdinfo(client, **keys), fd)
    tree.write(f"proc/{pid}/status", "Name:\tapp\nState:\tS")
    tree.add_client(pid + 1, fdinfo(3, **keys))
    tree.folder(f"proc/{pid + 2}/fd").chmod(0)
    samples = record(as_user, "--root", tree.root, "-p", pid, "-n", 5, "-e", "process.gpu.memory")
    assert outcomes({"last": samples["process.gpu.memory"][-1]}) == {"last": mebibytes << 20}


def test_a_command_is_charged_its_own_share(tree):
    tree.add_gpu("xe")
    tree.add_client(50, xe_client(1, 0, 1000))
    tree.add_client(51, xe_client(2, 0, 1000, resident_vram0="7 MiB"))
    (tree.root / "proc/51").rename(tree.root / "command")
    later = tree.write("next", xe_client(2, 375, 2000, resident_vram0="7 MiB"))
    script = [f"mv {tree.root}/command {tree.root}/proc/$$", until(f"grep -qs {7 << 20} samples.jsonl"),
              f"mv {later} {tree.root}/proc/$$/fdinfo/5",
              until("grep process.gpu.busy samples.jsonl | grep -q ' 37\\.'")]
    samples = record(tree.hwtally, "--root", tree.root, "-e", "process.gpu.*", "--", "sh", "-c", ";".join(script))
    assert [row["value"] for row in samples["process.gpu.busy"] if row["value"]] == [pytest.approx(37.5)]


def test_a_sleeping_gpu_is_left_alone(optimised):
    tree = Tree(optimised)
    tree.add_gpu("i915", {"drm/card0/gt_act_freq_mhz": 300}, pci="0000:00:02.0")
    tree.add_gpu("amdgpu", {**AMD_FILES, "gpu_metrics": table_1_3(), "power/runtime_status": "suspended"}, number=1)
    tree.add_gpu("xe", {"tile0/gt0/freq0/act_freq": 0, "hwmon/hwmon4/energy1_input": 1,
                        "power/runtime_status": "suspended"}, pci="0000:04:00.0", number=2)
    tree.write("sys/bus/event_source/devices/i915/type", 77)
    tree.write("sys/bus/event_source/devices/i915/events/rcs0-busy", "config=0x0")
    for fd, node in enumerate(["renderD128", "renderD129", "renderD130"], 5):
        tree.add_client(50, fdinfo(fd, engine_render="1 ns"), fd, node)
    log = optimised.folder / "calls"
    gpus = tree.read_all("gpu.*,process.gpu.*", under=["strace", "-f", "-o", log, "-e", "open,openat,perf_event_open"])
    assert gpus[0]["gpu.clock"]["value"] == 3e8
    assert {row["status"] for number in (1, 2) for row in gpus[number].values()} == {"asleep"}
    calls = log.read_text()
    assert "fdinfo/5" in calls and "gt_act_freq_mhz" in calls
    for forbidden in ("fdinfo/6", "fdinfo/7", "hwmon3", "hwmon4", "gpu_metrics", "gpu_busy_percent", "tile0",
                      '"/dev/dri', '"/sys/class', "type=0x4d"):
        assert forbidden not in calls

"""Files captured from real GPUs give the values that were worked out apart from hwtally."""
import csv
import json
import struct
import subprocess

import pytest

from sources.drm_tree import Tree, outcomes, read_gpus

MACHINES = ["amd-phoenix-apu", "amd-r7-240", "amd-rx6900xt", "amd-rx7600s", "amd-rx9070xt-deepsleep",
            "amd-strixpoint-apu", "amd-vangogh-apu", "amd-vega56-power-input", "composite-i915-nvidia-asleep",
            "intel-a380-i915", "intel-b580-xe"]
TABLE_CHIPS = {"v1_3-mangohud-dgpu": 0x73ff, "v1_3-rx6900xt": 0x73bf, "v1_3-rx7600s": 0x7480, "v1_3-rx7800xt": 0x747e,
               "v1_3-rx9070": 0x7550, "v2_1-phoenix": 0x15bf, "v2_2-mangohud-apu": 0x163f, "v3_0-strixpoint": 0x150e}
REVISIONS = ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "2.0", "2.1", "2.2", "2.3", "2.4", "3.0"]


def first(*values):
    return next((value for value in values if value is not None), None)


def or_unsupported(expected):
    return {name: first(value, "unsupported") for name, value in expected.items()}


def scaled(value, factor):
    return None if value is None else value * factor


def expected_of_table(table):
    si, raw, revision = table["si"], table["raw_null_is_all_ones"], table["revision"]
    unit_is_known = revision != "2.2"
    media_clocks = [mhz for name, mhz in raw.items() if name.startswith("current_vclk") and mhz is not None]
    return {
        "gpu.busy": si["busy_percent"] if unit_is_known else None,
        "gpu.power": si["socket_power_w"] if unit_is_known else None,
        "gpu.clock": first(si["core_clock_current_hz"] if revision != "1.3" else None, si["core_clock_avg_hz"]),
        "gpu.memory.clock": first(si["memory_clock_current_hz"], si["memory_clock_avg_hz"]),
        "gpu.media.clock": 1e6 * (max(media_clocks) if media_clocks else raw["average_vclk_frequency"]),
        "gpu.media.busy": raw["average_mm_activity"] if revision in ("1.3", "2.1") else None,
        "gpu.memory.busy": si.get("memory_busy_percent"),
        "gpu.temperature": first(si.get("temperature_edge_c"), si.get("temperature_gfx_c")),
        "gpu.memory.temperature": si.get("temperature_mem_c"),
        "gpu.fan_speed": scaled(raw.get("current_fan_speed"), 1 / 60),
    }


@pytest.mark.parametrize("name", MACHINES)
def test_machine(hwtally, reference_data, name):
    telemetry = reference_data / "telemetry"
    subprocess.run(["tar", "xzf", telemetry / "machines.tar.gz", f"machines/{name}"], cwd=hwtally.folder, check=True)
    root = hwtally.folder / "machines" / name
    machine = json.loads((root / "expected.json").read_text())
    gpus = read_gpus(hwtally, root, "gpu.*")
    assert len(gpus) == len(machine["gpus"])
    for number, gpu in enumerate(machine["gpus"]):
        found = outcomes(gpus[number])
        assert gpus[number]["gpu.clock"]["scope"]["pci"] == gpu["pci_address"]
        if gpu["runtime_status"] == "suspended":
            assert set(found.values()) == {"asleep"}
            continue
        expected = {
            "gpu.clock": gpu["core_clock_hz"], "gpu.media.clock": gpu.get("media_clock_hz"),
            "gpu.memory.clock": gpu["memory_clock_hz"], "gpu.memory.busy": gpu["memory_busy_percent"],
            "gpu.memory.used": gpu["vram_used_bytes"], "gpu.memory.total": gpu["vram_total_bytes"],
            "gpu.power_limit": gpu["power_limit_w"], "gpu.temperature": gpu["temperature_c"],
            "gpu.memory.temperature": first(gpu["temperatures_c"].get("mem"), gpu["temperatures_c"].get("vram")),
            "gpu.fan_speed": scaled(gpu["fan_rpm"], 1 / 60), "gpu.power": 0 if gpu["energy_j"] else gpu["power_w"],
        }
        if gpu["driver"] == "amdgpu":
            expected.update({"gpu.busy": gpu["busy_percent"], "gpu.memory.shared": gpu["gtt_used_bytes"]})
            if "drm_clients" not in machine:
                expected["gpu.media.busy"] = gpu["media_busy_percent"]
        elif gpu["pci_address"] != "0000:00:02.0":
            expected.update(dict.fromkeys(["gpu.memory.used", "gpu.memory.total", "gpu.memory.committed"], "denied"))
        if gpu.get("gpu_metrics"):
            table = expected_of_table(json.loads((telemetry / gpu["gpu_metrics"]).read_text()))
            expected = {metric: first(value, table.get(metric)) for metric, value in expected.items()}
        if gpu["energy_j"]:  # a captured counter stands still, which is 0 W only after a while
            assert found["gpu.power"] in ("not_counted", expected.pop("gpu.power"))
        assert {metric: found[metric] for metric in expected} == pytest.approx(or_unsupported(expected))


@pytest.mark.parametrize("name, channel", [("intel-a380-i915", "energy1"), ("intel-b580-xe", "card")])
def test_captured_energy(hwtally, reference_data, name, channel):
    subprocess.run(["tar", "xzf", reference_data / "telemetry/machines.tar.gz", f"machines/{name}"], cwd=hwtally.folder,
                   check=True)
    root = hwtally.folder / "machines" / name
    joules = json.loads((root / "expected.json").read_text())["gpus"][0]["energy_j"][channel]
    script = f"echo {round((joules + 12.5) * 1e6)} >next && mv next {root}/sys/class/hwmon/hwmon*/energy1_input"
    assert outcomes(read_gpus(hwtally, root, "gpu.energy", script)[0]) == {"gpu.energy": pytest.approx(12.5)}


@pytest.mark.parametrize("name", TABLE_CHIPS)
def test_captured_table(hwtally, reference_data, name):
    path = reference_data / "telemetry/gpu_metrics" / name
    table = json.loads(path.with_suffix(".json").read_text())
    tree = Tree(hwtally)
    tree.add_gpu("amdgpu", {"gpu_metrics": path.with_suffix(".bin").read_bytes()}, chip=TABLE_CHIPS[name])
    rows = tree.read("gpu.*,duration", "sleep 0.05")
    expected = expected_of_table(table)
    # The idle RX 7600S has its hotspot bit set; the APU is at two of its power limits.
    expected["gpu.throttled"] = expected["gpu.throttled.power"] = {"1.3": 0, "2.2": 100}.get(table["revision"])
    expected["gpu.throttled.heat"] = {"1.3": 0, "2.2": 0}.get(table["revision"])
    assert {metric: outcomes(rows)[metric] for metric in expected} == pytest.approx(or_unsupported(expected))
    assert rows["gpu.energy"]["status"] == ("estimated" if expected["gpu.power"] else "unsupported")
    if "dram_read_bytes_per_s" in table["si"]:
        seconds = rows["gpu.energy"]["value"] / table["si"]["socket_power_w"]
        assert rows["gpu.memory.read"]["value"] / seconds == pytest.approx(table["si"]["dram_read_bytes_per_s"])
        assert rows["gpu.memory.written"]["value"] / seconds == pytest.approx(table["si"]["dram_write_bytes_per_s"])


def build_table(layout, values):
    """All ones, as the driver leaves it, but for `values`. Of an array, only the last element is set."""
    revision, size = layout[0]["revision"], int(layout[0]["table_bytes"])
    table = bytearray(struct.pack("<HBB", size, *map(int, revision.split("."))).ljust(size, b"\xff"))
    for field in layout:
        if field["field"] in values:
            width = int(field["element_bytes"])
            at = int(field["offset"]) + width * (int(field["elements"]) - 1)
            table[at:at + width] = values[field["field"]].to_bytes(width, "little")
    return bytes(table)


@pytest.mark.parametrize("revision", REVISIONS)
def test_layout(hwtally, reference_data, revision):
    with open(reference_data / "telemetry/gpu_metrics/layouts.tsv") as file:
        fields = list(csv.DictReader(file, delimiter="\t"))
    assert sorted({field["revision"] for field in fields}) == REVISIONS
    layout = [field for field in fields if field["revision"] == revision]
    # Each field has a number of its own, so one read from the wrong place shows.
    raw = {field["field"]: number for number, field in enumerate(layout, 11)}
    if "indep_throttle_status" in raw:
        raw["indep_throttle_status"] = 1 << 35
    card, mi300 = revision[0] == "1", revision in ("1.4", "1.5")

    def field(*names):
        return first(*(raw.get(name) for name in names))

    activity = None if revision in ("2.2", "2.3", "2.4") else 0.01 if revision[0] == "2" else 1
    expected = {
        "gpu.temperature": field("temperature_edge", "temperature_gfx", "temperature_hotspot") / (1 if card else 100),
        "gpu.memory.temperature": field("temperature_mem"),
        "gpu.busy": activity and activity * field("average_gfx_activity"),
        "gpu.media.busy": activity and scaled(field("average_mm_activity", "vcn_activity"), activity),
        "gpu.memory.busy": field("average_umc_activity"),
        "gpu.power": None if revision in ("2.0", "2.2")
        else field("average_socket_power", "curr_socket_power") / (1 if card else 1000),
        "gpu.clock": 1e6 * field("current_gfxclk" if mi300 or not card else "", "average_gfxclk_frequency"),
        "gpu.memory.clock": 1e6 * field("current_uclk", "average_uclk_frequency"),
        "gpu.media.clock": 1e6 * field("current_vclk1", "current_vclk0", "current_vclk", "average_vclk_frequency"),
        "gpu.fan_speed": scaled(field("current_fan_speed"), 1 / 60),
        "gpu.throttled": 100 if "indep_throttle_status" in raw or revision in ("1.0", "1.1", "1.2") else None,
        "gpu.throttled.heat": 100 if "indep_throttle_status" in raw else None,
    }
    tree = Tree(hwtally)
    device = tree.add_gpu("amdgpu", {"gpu_metrics": build_table(layout, raw)}, chip=0x740c if card else 0x163f)
    if card and revision != "1.0":
        expected["gpu.energy"] = 3
        later = {**raw, "energy_accumulator": raw["energy_accumulator"] + 3 * 2 ** 16}
        tree.will_change(f"{device}/gpu_metrics", build_table(layout, later))
    assert outcomes(tree.read(",".join(expected))) == pytest.approx(or_unsupported(expected))

    if revision[0] == "2":
        means = {name: number for name, number in raw.items() if not name.startswith("current_")}
        tree.write(f"{device}/gpu_metrics", build_table(layout, means))
        assert outcomes(tree.read("gpu.clock,gpu.memory.clock,gpu.media.clock")) == {
            "gpu.clock": 1e6 * raw["average_gfxclk_frequency"], "gpu.memory.clock": 1e6 * raw["average_uclk_frequency"],
            "gpu.media.clock": 1e6 * raw["average_vclk_frequency"]}


@pytest.mark.parametrize("name", ["i915-dgpu", "i915-igpu", "xe", "msm", "panfrost", "v3d", "amdgpu-new", "amdgpu-old"])
def test_fdinfo_sample(hwtally, reference_data, name):
    samples = reference_data / "telemetry/fdinfo"
    sample, text = json.loads((samples / "expected.json").read_text())[name], (samples / f"{name}.txt").read_text()
    tree = Tree(hwtally)
    tree.add_gpu(sample["driver"], pci=sample["pci_address"])
    path = tree.add_client(1001, text)
    engine = next(iter(sample["engines"].values()))
    if "busy_ns" in engine:
        text = text.replace(str(engine["busy_ns"]), str(engine["busy_ns"] + 1000))
    else:
        text = text.replace(str(engine["busy_cycles"]), str(engine["busy_cycles"] + 250))
        text = text.replace(str(engine["total_cycles"]), str(engine["total_cycles"] + 1000))
    tree.will_change(path, text)
    found = outcomes(tree.read("gpu.busy,gpu.compute.busy,gpu.memory.shared"))
    assert found["gpu.busy"] == found["gpu.compute.busy"]
    assert 0 < found["gpu.busy"] < 1 if "busy_ns" in engine else found["gpu.busy"] == pytest.approx(25)
    system = [first(region.get("resident"), region.get("total")) for key, region in sample["memory_bytes"].items()
              if key in ("system", "system0", "gtt", "memory") and sample["driver"] != "amdgpu"]
    assert found["gpu.memory.shared"] == (sum(system) if system else "unsupported")

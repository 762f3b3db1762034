"""NVML's answers, from the stand-in, as the command shows them."""
import subprocess

import pytest

from fake_gpus import FakeGpus, address, uuid

GIB = 2**30
# The stand-in's defaults, in base units.
LEVELS = {
    "gpu.busy": 40, "gpu.compute.busy": 40, "gpu.memory.busy": 15, "gpu.encoder.busy": 5, "gpu.decoder.busy": 20,
    "gpu.media.busy": 20, "gpu.clock": 1.5e9, "gpu.memory.clock": 2.6e9, "gpu.media.clock": 1.2e9, "gpu.power": 100,
    "gpu.power_limit": 700, "gpu.temperature": 55, "gpu.memory.temperature": 61, "gpu.fan_speed": 30,
    "gpu.throttled": 0, "gpu.pcie.tx": 1024000, "gpu.pcie.rx": 2048000, "gpu.memory.total": 80 * GIB,
    "gpu.memory.used": GIB, "gpu.memory.committed": GIB, "gpu.memory.budget": 79.5 * GIB, "gpu.sm.busy": 35,
    "gpu.sm.occupancy": 25, "gpu.tensor.busy": 12, "gpu.memory.bandwidth_used": 18, "gpu.fp64.busy": 1,
    "gpu.fp32.busy": 9, "gpu.fp16.busy": 3, "gpu.throttled.power": 0, "gpu.throttled.heat": 0,
}
LACKING = ["gpu.memory.shared", "gpu.memory.read", "gpu.memory.written"]


def values(rows, gpu=0):
    return {metric: row["value"] for (metric, number), row in rows.items() if number == gpu}


def findings(machine, **more):
    return [finding for finding in machine.json("doctor", **more)["findings"] if finding["source"] == "nvml"]


def test_every_metric_is_in_base_units(anyone):
    rows = FakeGpus(anyone).stat("gpu.*", command=["sleep", "0.35"])
    found = values(rows)
    assert found.pop("gpu.energy") > 0
    assert {metric: value and round(value, 6) for metric, value in found.items()} == LEVELS
    assert {rows[metric, None]["status"] for metric in LACKING} == {"unsupported"}
    assert rows["gpu.power", 0]["scope"] == {"gpu": 0, "pci": address(0), "uuid": uuid(0), "visible_index": 0}


def test_energy_grows_at_the_gpus_power(hwtally):
    found = values(FakeGpus(hwtally, "watts=250").stat("gpu.energy.per_second", command=["sleep", "0.5"]))
    assert found["gpu.energy.per_second"] == pytest.approx(250, rel=0.2)


def test_the_power_of_the_moment_is_preferred_to_the_last_seconds(hwtally):
    assert values(FakeGpus(hwtally, "power_now=321000").stat("gpu.power")) == {"gpu.power": 321}


@pytest.mark.parametrize("reasons, expected", [
    (0x1 | 0x2 | 0x10 | 0x100, [0, 0, 0]), (0x4, [100, 100, 0]), (0x20, [100, 0, 100]), (0x8, [100, 0, 0])])
def test_only_power_heat_and_faults_are_throttling(hwtally, reasons, expected):
    found = values(FakeGpus(hwtally, f"reasons={reasons}").stat("gpu.throttled,gpu.throttled.power,gpu.throttled.heat"))
    assert list(found.values()) == expected


@pytest.mark.parametrize("mark", ["4294967295", "18446744073709551615", "mute"])
def test_a_sentinel_is_never_a_number(hwtally, mark):
    keys = "busy encoder decoder clock power power_limit energy temperature memory_temperature fan reasons pcie_rx used"
    metrics = ("gpu.busy,gpu.media.busy,gpu.clock,gpu.power,gpu.power_limit,gpu.energy,gpu.temperature,"
               "gpu.memory.temperature,gpu.fan_speed,gpu.throttled,gpu.pcie.rx,gpu.memory.used,gpu.memory.committed")
    script = "gpus=2 1:watts=0 " + " ".join(f"1:{key}={mark}" for key in keys.split())
    rows = FakeGpus(hwtally, script).stat(metrics)
    assert values(rows, 1) == dict.fromkeys(metrics.split(","))
    assert None not in values(rows, 0).values()


def test_an_old_library_is_read_through_its_older_calls(hwtally):
    rows = FakeGpus(hwtally, "old=1 gpm=0").stat("gpu.temperature,gpu.memory.used,gpu.memory.budget,gpu.sm.busy")
    assert values(rows, None) == {"gpu.temperature": 55, "gpu.memory.used": 1.5 * GIB, "gpu.memory.budget": None,
                                  "gpu.sm.busy": None}
    assert "Hopper" in rows["gpu.sm.busy", None]["reason"]


def test_a_library_with_four_functions_will_do(optimised):
    library = optimised.folder / "least.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"], check=True, text=True, input="""
        int nvmlInit(void) { return 0; }
        int nvmlDeviceGetCount(unsigned *count) { *count = 1; return 0; }
        int nvmlDeviceGetHandleByIndex(unsigned index, void **gpu) { *gpu = 0; return 0; }
        int nvmlDeviceGetPowerUsage(void *gpu, unsigned *milliwatts) { *milliwatts = 42000; return 0; }""")
    rows = FakeGpus(optimised).stat("gpu.*,process.gpu.*", env={"HWTALLY_NVML_LIBRARY": str(library)})
    assert {metric for metric, value in values(rows).items() if value is not None} == {"gpu.power", "gpu.energy"}
    assert rows["gpu.power", 0]["value"] == 42


def test_mig_says_why_it_has_no_activity(hwtally):
    rows = FakeGpus(hwtally, "mig=1").stat("gpu.busy,gpu.power")
    assert rows["gpu.busy", None]["status"] == "unsupported" and "MIG" in rows["gpu.busy", None]["reason"]
    assert rows["gpu.power", 0]["value"] == 100


@pytest.mark.parametrize("script, status, cause, remedy", [
    ("init=e9", "unsupported", "no_driver", "modprobe nvidia"), ("init=e18", "failed", "version_mismatch", "reboot"),
    ("handle=e4", "denied", "denied", "/dev/nvidia"), ("init=e999", "failed", "driver_error", "nvidia-smi")])
def test_a_library_that_cannot_start_says_what_to_do(hwtally, script, status, cause, remedy):
    machine = FakeGpus(hwtally, script)
    machine.plug(address(0))
    [finding] = findings(machine)
    assert (finding["status"], finding["cause"]) == (status, cause) and remedy in finding["remedy"]
    row = machine.stat("gpu.power")["gpu.power", None]
    assert row["status"] == status and remedy in row["reason"]


def test_a_named_library_that_is_not_there_is_reported(hwtally):
    row = FakeGpus(hwtally).stat("gpu.power", env={"HWTALLY_NVML_LIBRARY": "/no/such.so"})["gpu.power", None]
    assert row["status"] == "failed" and "/no/such.so" in row["reason"]


def test_under_a_root_the_machines_own_library_is_not_loaded(hwtally):
    machine = FakeGpus(hwtally)
    (hwtally.folder / "libnvidia-ml.so.1").symlink_to(machine.env.pop("HWTALLY_NVML_LIBRARY"))
    machine.env["LD_LIBRARY_PATH"] = str(hwtally.folder)
    assert [finding["cause"] for finding in findings(machine)] == ["other_root"] and machine.calls() == []
    hwtally.run("list", "/nvml/gpu.power", env=machine.env)
    assert "init -1" in machine.calls()


def test_only_what_is_asked_for_is_called(hwtally):
    machine = FakeGpus(hwtally)
    machine.stat("duration")
    assert machine.calls() == []
    machine.stat("gpu.clock,/nvml/gpu.clock")
    keys = [call.split()[0] for call in machine.calls()]
    assert set(keys) == {"init", "gpus", "handle", "bus", "uuid", "name", "mig", "clock", "shutdown"}
    assert keys.count("init") == 1 and keys[-1] == "shutdown"

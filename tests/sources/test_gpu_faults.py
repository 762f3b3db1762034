"""GPUs that lack a sensor, sleep, get lost, start again from zero, dawdle or hang."""
import pytest

from fake_gpus import FakeGpus, address


def numbers(ticks, metric, gpu=0):
    return [tick[metric, gpu]["value"] for tick in ticks.seen if tick[metric, gpu]["value"] is not None]


def test_gauges_fold_as_their_kind_does(hwtally):
    machine = FakeGpus(hwtally, "gpus=2 1:power=50000 1:temperature=80 1:busy=100")
    rows = machine.stat("gpu.power,gpu.temperature,gpu.busy")
    assert [rows[metric, None]["value"] for metric in ("gpu.power", "gpu.temperature", "gpu.busy")] == [150, 80, 70]


def test_one_gpu_without_a_sensor_leaves_the_other_its_own(hwtally):
    rows = FakeGpus(hwtally, "gpus=2 1:fan=e3").stat("gpu.fan_speed")
    assert [rows["gpu.fan_speed", gpu]["value"] for gpu in (0, 1)] == [30, None]
    assert rows["gpu.fan_speed", 1]["status"] == "unsupported" and rows["gpu.fan_speed", None]["status"] != "ok"


@pytest.mark.parametrize("metric, key", [
    ("gpu.clock", "clock"), ("gpu.temperature", "temperature"), ("gpu.memory.temperature", "memory_temperature"),
    ("gpu.power_limit", "power_limit"), ("gpu.fan_speed", "fan"), ("gpu.pcie.rx", "pcie_rx")])
def test_a_value_that_no_gpu_can_have_is_no_number(hwtally, metric, key):
    rows = FakeGpus(hwtally, f"gpus=2 1:{key}={0x7ffffff2}").stat(metric)
    assert [rows[metric, gpu]["status"] for gpu in (0, 1)] == ["ok", "failed"]


@pytest.mark.parametrize("other", ["duration", "gpu.clock"])
def test_per_gpu_gives_each_a_row_of_what_none_can_measure(hwtally, other):
    rows = FakeGpus(hwtally, "gpus=2 fan=e3").stat(f"gpu.fan_speed,{other}", "--per", "gpu")
    assert {gpu: (row["status"], row["scope"].get("pci")) for (name, gpu), row in rows.items() if name != other} == {
        None: ("unsupported", None), 0: ("unsupported", address(0)), 1: ("unsupported", address(1))}


def test_with_no_gpu_the_row_says_so(anyone):
    row = FakeGpus(anyone, "gpus=0").stat("gpu.power")["gpu.power", None]
    assert row["status"] == "unsupported" and "no GPU was found" in row["reason"]


def test_power_and_energy_stand_in_for_each_other(hwtally):
    machine = FakeGpus(hwtally, "gpus=2 0:energy=e3 0:power=80000 1:power=e3 1:watts=200")
    rows = machine.stat("gpu.power,gpu.energy,gpu.energy.per_second", command=["sleep", "0.5"])
    assert rows["gpu.energy", 0]["status"] != "ok" and rows["gpu.energy.per_second", 0]["value"] == pytest.approx(80)
    assert rows["gpu.power", 1]["value"] == pytest.approx(200, rel=0.2)


def test_an_energy_counter_that_has_not_been_refreshed_is_not_zero_watts(hwtally):
    machine = FakeGpus(hwtally, "watts=0 power=e3")
    with machine.record("gpu.energy,gpu.power", interval="10ms") as ticks:
        for metric in "gpu.energy", "gpu.power":
            ticks.until(lambda tick: tick[metric, 0]["value"] == 0)  # it does stand still
            ticks.until(lambda tick: "not moved on" in tick[metric, 0].get("reason", ""))
        machine.change("energy=5003000")
        ticks.until(lambda tick: tick["gpu.energy", 0]["value"])
    assert sum(numbers(ticks, "gpu.energy")) == 3


def test_a_gpu_is_lost_and_comes_back(hwtally):
    machine = FakeGpus(hwtally, "gpus=2")
    with machine.record("gpu.power,gpu.energy") as ticks:
        ticks.until_status("gpu.energy", "ok", "ok")
        machine.change("1:all=e15")
        ticks.until(lambda tick: "lost" in tick["gpu.power", 1].get("reason", "") and tick["gpu.power", 0]["value"])
        machine.change("1:power=70000")
        ticks.until_status("gpu.energy", "ok", "ok")
        ticks.until(lambda tick: tick["gpu.power", 1]["value"] == 70)
    assert set(numbers(ticks, "gpu.power", 1)) == {100, 70}


def test_a_counter_that_is_reset_leaves_a_gap(hwtally):
    machine = FakeGpus(hwtally, "energy=9000000000000 0:power=e3")
    with machine.record("gpu.energy,gpu.power") as ticks:
        ticks.until_status("gpu.energy", "ok")
        machine.change("energy=0")
        ticks.until(lambda tick: tick["gpu.energy", 0]["value"] is None)
        ticks.until_status("gpu.power", "ok")
        ticks.until_status("gpu.energy", "ok")
    assert all(0 <= value < 1e5 for value in numbers(ticks, "gpu.energy") + numbers(ticks, "gpu.power"))


def test_a_call_that_hangs_costs_the_others_no_tick(hwtally):
    machine = FakeGpus(hwtally, "gpus=3")
    with machine.record("gpu.power") as ticks:
        ticks.until_status("gpu.power", "ok", "ok", "ok")
        machine.change("1:power=hang")
        for _ in range(3):
            ticks.until_status("gpu.power", "ok", "failed", "ok")
        calls = machine.calls().count("power 1")
        for _ in range(10):
            ticks.until_status("gpu.power", "ok", "failed", "ok")
        assert machine.calls().count("power 1") <= calls + 1
        machine.change("")
        ticks.until_status("gpu.power", "ok", "ok", "ok")
        machine.change("1:power=hang")  # and it is still out when the command ends
        ticks.until_status("gpu.power", "ok", "failed", "ok")


def test_a_gpu_that_hangs_from_the_first_does_not_hold_up_a_run(hwtally):
    rows = FakeGpus(hwtally, "gpus=2 0:power=hang").stat("gpu.power,gpu.clock")
    assert rows["gpu.power", 0]["status"] == "failed" and rows["gpu.power", 1]["value"] == 100


@pytest.mark.parametrize("hung", [0, 1])
def test_a_gpu_that_hangs_while_it_is_listed_hides_no_other(hwtally, hung):
    machine = FakeGpus(hwtally, "gpus=2", own_proc=True)
    machine.change(f"{hung}:all=hang")
    for gpu in 0, 1:
        machine.write(f"proc/driver/nvidia/gpus/{address(gpu)}/information", "")
    with machine.record("gpu.power") as ticks:
        tick = ticks.until_status("gpu.power", *["failed" if gpu == hung else "ok" for gpu in (0, 1)])
        assert [tick["gpu.power", gpu]["scope"]["pci"] for gpu in (0, 1)] == [address(0), address(1)]
        machine.change("")
        ticks.until_status("gpu.power", "ok", "ok")


def test_the_first_reading_is_not_part_of_a_commands_duration(optimised):
    rows = FakeGpus(optimised, "clock=slow700@0-1100").stat("duration,gpu.clock")
    assert rows["gpu.clock", 0]["status"] == "ok" and rows["duration", None]["value"] < 0.7


def test_the_wait_for_a_slow_gpu_is_not_in_anothers_energy(optimised):
    rows = FakeGpus(optimised, "gpus=2 1:energy=slow900").stat("duration,gpu.energy", command=["sleep", "0.2"])
    assert rows["gpu.energy", 0]["value"] == pytest.approx(100 * rows["duration", None]["value"], abs=45)
    assert rows["gpu.energy", 1]["status"] in ("estimated", "partial", "failed")


def test_a_gpu_that_is_slower_than_the_ticks_still_gives_numbers(hwtally):
    machine = FakeGpus(hwtally, "energy=slow120")
    with machine.record("gpu.clock,gpu.energy.per_second") as ticks:
        assert ticks.until_status("gpu.clock", "ok")["gpu.clock", 0]["value"] == 1.5e9
        ticks.until(lambda tick: tick["gpu.energy.per_second", 0]["value"] == pytest.approx(100, rel=0.1))


def test_a_library_that_is_slow_to_start_joins_in_later(optimised):
    machine = FakeGpus(optimised, "init=hang")
    machine.plug(address(0))
    with machine.record("gpu.power") as ticks:
        ticks.until(lambda tick: "has not finished starting" in tick["gpu.power", 0]["reason"])
        machine.change("init=0")
        ticks.until_status("gpu.power", "ok")


def test_the_library_is_not_started_until_the_gpu_wakes(hwtally):
    machine = FakeGpus(hwtally)
    machine.plug(address(0), power="suspended")
    machine.json("doctor")
    with machine.record("gpu.power,gpu.memory.total") as ticks:
        assert ticks.until_status("gpu.power", "asleep")["gpu.power", 0]["scope"]["pci"] == address(0)
        assert machine.calls() == []
        machine.set_power(address(0), "active")
        ticks.until_status("gpu.power", "ok")
        machine.set_power(address(0), "suspended")
        ticks.until_status("gpu.power", "asleep")
        calls = machine.calls()
        for _ in range(5):
            ticks.until_status("gpu.memory.total", "asleep")
        assert machine.calls() == calls


def test_a_waking_gpu_does_not_wake_its_neighbour(hwtally):
    machine = FakeGpus(hwtally, "gpus=2")
    machine.plug(address(0))
    machine.plug(address(1), power="suspended")
    assert f"would wake the GPU at {address(1)}" in machine.stat("gpu.power")["gpu.power", 0]["reason"]
    assert machine.calls() == []


def test_a_gpu_that_sleeps_for_a_virtual_machine_is_not_nvmls(hwtally):
    machine = FakeGpus(hwtally)
    machine.plug(address(0))
    machine.plug(address(1), "vfio-pci", "suspended")
    assert machine.stat("gpu.power")["gpu.power", None]["value"] == 100

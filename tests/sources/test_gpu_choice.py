"""Which GPUs there are, their numbers, and which of them are measured."""
import pytest

from fake_gpus import FakeGpus, address, uuid

ALL = {0: 0, 1: 1, 2: 2}
UNKNOWN = {0: None, 1: None, 2: None}


def chosen(machine, *options, **env):
    """Each GPU that is measured, with the program's own number for it."""
    rows = machine.stat("gpu.temperature", *options, env=env)
    return {gpu: row["scope"].get("visible_index") for (_, gpu), row in rows.items() if gpu is not None}


def gpus_of(machine):
    return [device for device in machine.json("doctor")["devices"] if device["kind"] == "gpu"]


def test_gpus_are_numbered_in_pci_order(hwtally):
    machine = FakeGpus(hwtally, "gpus=3 0:bus=0xc1 0:temperature=70 2:bus=0x0a")
    assert [gpu["pci"] for gpu in gpus_of(machine)] == ["0000:0a:00.0", "0000:11:00.0", "0000:c1:00.0"]
    row = machine.stat("gpu.temperature")["gpu.temperature", 2]
    assert (row["value"], row["scope"]["uuid"]) == (70, uuid(0))


def test_a_container_has_only_the_gpus_that_nvml_shows_it(hwtally):
    machine = FakeGpus(hwtally, "gpus=3 0:handle=e4")
    for gpu in range(4):
        machine.plug(address(gpu))
    assert [gpu["pci"] for gpu in gpus_of(machine)] == [address(1), address(2)]


def test_a_gpu_that_is_lost_at_the_start_keeps_its_number(hwtally):
    machine = FakeGpus(hwtally, "gpus=3 1:all=e15", own_proc=True)
    for gpu in range(3):
        machine.write(f"proc/driver/nvidia/gpus/{address(gpu)}/information", "")
    assert [gpu["pci"] for gpu in gpus_of(machine)] == [address(gpu) for gpu in range(3)]
    assert "lost" in machine.stat("gpu.power")["gpu.power", 1]["reason"]


@pytest.mark.parametrize("devices, expected", [
    ("2,0", {0: 1, 2: 0}), (" 1, 2", {1: 0, 2: 1}), ("0,7,1", {0: 0}), ("1,-1,0", {1: 0}), ("-1", {}), ("", {}),
    ("NoDevFiles", {}), (f"{uuid(2)},GPU-1111", {1: 1, 2: 0}), ("0,GPU-9,1", {0: 0}), ("GPU-", {})])
def test_cuda_visible_devices(optimised, devices, expected):
    assert chosen(FakeGpus(optimised, "gpus=3"), CUDA_VISIBLE_DEVICES=devices) == expected


def test_when_all_are_hidden_the_row_says_so(hwtally):
    row = FakeGpus(hwtally).stat("gpu.power", env={"CUDA_VISIBLE_DEVICES": ""})["gpu.power", None]
    assert row["value"] is None and "--gpu all" in row["reason"]


def test_cudas_order_of_unlike_gpus_is_not_guessed(hwtally):
    machine = FakeGpus(hwtally, "gpus=3 1:name=Faster")
    assert chosen(machine) == chosen(machine, CUDA_VISIBLE_DEVICES="0") == UNKNOWN
    assert chosen(machine, CUDA_DEVICE_ORDER="PCI_BUS_ID") == ALL
    assert chosen(machine, CUDA_DEVICE_ORDER="PCI_BUS_ID", CUDA_VISIBLE_DEVICES="1") == {1: 0}
    assert chosen(machine, CUDA_VISIBLE_DEVICES=uuid(2)) == {2: 0}


@pytest.mark.parametrize("part", [uuid(1, "MIG"), f"MIG-{uuid(1)}/3/0"])
def test_a_mig_instance_chooses_its_gpu(hwtally, part):
    assert chosen(FakeGpus(hwtally, "gpus=3 mig=1"), CUDA_VISIBLE_DEVICES=part) == {1: None}


def test_level_zeros_mask_is_a_set(hwtally):
    machine = FakeGpus(hwtally, "gpus=0")
    for gpu in range(3):
        machine.plug(address(gpu), "i915", "suspended")
    assert chosen(machine, ZE_AFFINITY_MASK="") == ALL
    assert chosen(machine, ZE_AFFINITY_MASK="2.1,0", CUDA_VISIBLE_DEVICES="") == {0: 0, 2: 1}


@pytest.mark.parametrize("choice, expected", [
    ("all", [0, 1, 2]), ("2,0,2", [0, 2]), ("11:00.0", [1]), ("00000000:21:00.0, 0", [0, 2]), ("gpu-2222", [2]),
    ("11111111-AAAA", [1])])
def test_the_option_overrides_the_variables(hwtally, choice, expected):
    found = chosen(FakeGpus(hwtally, "gpus=3"), "--gpu", choice, CUDA_VISIBLE_DEVICES="1")
    assert found == {gpu: 0 if gpu == 1 else None for gpu in expected}


def test_without_a_command_all_are_measured(hwtally):
    machine = FakeGpus(hwtally, "gpus=2")
    machine.env["CUDA_VISIBLE_DEVICES"] = "1"
    with machine.record("gpu.power") as ticks:
        ticks.until_status("gpu.power", "ok", "ok")


@pytest.mark.parametrize("choice, complaint", [
    ("2", "there is no GPU 2"), ("99999999999999999999999", "there is no GPU 9"), ("0,,1", "'' is not"),
    ("first", "'first' is not"), ("-1", "'-1' is not"), ("0-1", "'0-1' is not"), ("f1:00.0", "there is no GPU f1")])
def test_a_bad_choice_names_the_gpus_there_are(hwtally, choice, complaint):
    machine = FakeGpus(hwtally, "gpus=2")
    message = hwtally.fails("stat", "--root", machine.root, "-e", "gpu.power", f"--gpu={choice}", "--", "true",
                            status=125, env=machine.env)
    assert complaint in message and f"1 (Stand-in H100 at {address(1)})" in " ".join(message.split())

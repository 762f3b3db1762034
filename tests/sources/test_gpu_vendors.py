"""GPUs of two vendors in one machine, and ROCm's numbers."""
import pytest

from fake_gpus import FakeGpus, address


def add_radeon(machine, card, pci, watts):
    device = f"sys/bus/pci/devices/{pci}"
    machine.plug(pci, "amdgpu")
    for path, text in {"vendor": "0x1002", "device": "0x73bf", "hwmon/hwmon0/name": "amdgpu",
                       "hwmon/hwmon0/power1_average": watts * 10**6, f"drm/card{card}/dev": f"226:{card}"}.items():
        machine.write(f"{device}/{path}", text)
    machine.write(f"sys/class/drm/card{card}/dev", f"226:{card}")
    (machine.root / f"sys/class/drm/card{card}/device").symlink_to(f"../../../bus/pci/devices/{pci}")


def power(machine, metric="gpu.power", **env):
    return {gpu: (row["value"], row["scope"].get("visible_index"))
            for (_, gpu), row in machine.stat(metric, env=env).items() if gpu is not None}


def test_one_name_covers_both_vendors(hwtally):
    machine = FakeGpus(hwtally, "gpus=2")
    add_radeon(machine, 0, "0000:0c:00.0", 30)
    assert power(machine) == {0: (100, 0), 1: (30, 0), 2: (100, 1)}
    assert machine.stat("gpu.power")["gpu.power", None]["value"] == 230
    assert power(machine, "/drm{gpu#1}/gpu.power") == {1: (30, 0)}
    assert power(machine, "/nvml{gpu#1}/gpu.power") == {1: (None, 0)}
    assert power(machine, CUDA_VISIBLE_DEVICES="1", HIP_VISIBLE_DEVICES="") == {2: (100, 0)}


@pytest.mark.parametrize("env, expected", [
    ({}, {0: 1, 1: 2, 2: 0}), ({"ROCR_VISIBLE_DEVICES": "0"}, {2: 0}), ({"CUDA_VISIBLE_DEVICES": "1"}, {0: 0}),
    ({"ROCR_VISIBLE_DEVICES": "2,0", "HIP_VISIBLE_DEVICES": "1,5,0"}, {2: 0}),
    ({"ROCR_VISIBLE_DEVICES": "GPU-00000000000000a1"}, {1: 0}), ({"ROCR_VISIBLE_DEVICES": ""}, {})])
def test_rocm_counts_in_the_order_of_the_kernels_topology(optimised, env, expected):
    machine = FakeGpus(optimised, "gpus=0")
    machine.write("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\nlocation_id 0")
    for node, gpu in enumerate([2, 0, 1], start=1):
        add_radeon(machine, gpu, address(gpu), 30)
        machine.write(f"sys/class/kfd/kfd/topology/nodes/{node}/properties",
                      f"simd_count 160\nlocation_id {(16 * gpu + 1) << 8}\ndomain 0\nunique_id {0xa0 + gpu}")
    assert {gpu: index for gpu, (_, index) in power(machine, **env).items()} == expected

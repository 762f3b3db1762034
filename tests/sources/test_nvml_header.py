"""Our declarations of NVML against NVIDIA's header, where one is installed or $HWTALLY_NVML_HEADER names one."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

PLACES = [os.environ.get("HWTALLY_NVML_HEADER"), "/usr/local/cuda/include/nvml.h", "/usr/include/nvml.h"]
HEADER = next((Path(place) for place in PLACES if place and Path(place).is_file()), None)
API = ROOT / "src" / "sources" / "nvml" / "api.h"

pytestmark = pytest.mark.skipif(not HEADER, reason="nvml.h is not installed")

STRUCTS = {
    ("nv_pci", "nvmlPciInfo_t"): "short_address=busIdLegacy domain bus device model=pciDeviceId address=busId",
    ("nv_utilization", "nvmlUtilization_t"): "gpu memory",
    ("nv_memory_v1", "nvmlMemory_t"): "total free used",
    ("nv_memory", "nvmlMemory_v2_t"): "version total reserved free used",
    ("nv_temperature", "nvmlTemperature_v1_t"): "version sensor=sensorType celsius=temperature",
    ("nv_fan", "nvmlFanSpeedInfo_v1_t"): "version fan per_minute=speed",
    ("nv_field", "nvmlFieldValue_t"): "id=fieldId scope=scopeId type=valueType result=nvmlReturn value",
    ("nv_process_v1", "nvmlProcessInfo_v1_t"): "pid bytes=usedGpuMemory",
    ("nv_process", "nvmlProcessInfo_v2_t"): "pid bytes=usedGpuMemory",
    ("nv_process", "nvmlProcessInfo_t"): "pid bytes=usedGpuMemory",
    ("nv_process_load", "nvmlProcessUtilizationSample_t"):
        "pid time_us=timeStamp cores=smUtil encoder=encUtil decoder=decUtil",
    ("nv_gpm_support", "nvmlGpmSupport_t"): "version is_supported=isSupportedDevice",
    ("nv_gpm_metric", "nvmlGpmMetric_t"): "id=metricId result=nvmlReturn value",
}
CONSTANTS = {
    "NV_OK": "NVML_SUCCESS",
    "NV_TEXT_SIZE": "NVML_DEVICE_UUID_V2_BUFFER_SIZE",
    "NV_CLOCK_GRAPHICS": "NVML_CLOCK_GRAPHICS",
    "NV_CLOCK_MEMORY": "NVML_CLOCK_MEM",
    "NV_CLOCK_VIDEO": "NVML_CLOCK_VIDEO",
    "NV_SENSOR_GPU": "NVML_TEMPERATURE_GPU",
    "NV_PCIE_TX": "NVML_PCIE_UTIL_TX_BYTES",
    "NV_PCIE_RX": "NVML_PCIE_UTIL_RX_BYTES",
    "NV_MIG_ENABLED": "NVML_DEVICE_MIG_ENABLE",
    "NV_FIELD_MEMORY_TEMPERATURE": "NVML_FI_DEV_MEMORY_TEMP",
    "NV_FIELD_POWER_NOW": "NVML_FI_DEV_POWER_INSTANT",
    "NV_HELD_BY_POWER_CAP": "nvmlClocksEventReasonSwPowerCap",
    "NV_HELD_BY_HARDWARE": "nvmlClocksThrottleReasonHwSlowdown",
    "NV_HELD_BY_SOFTWARE_HEAT": "nvmlClocksEventReasonSwThermalSlowdown",
    "NV_HELD_BY_HARDWARE_HEAT": "nvmlClocksThrottleReasonHwThermalSlowdown",
    "NV_HELD_BY_POWER_BRAKE": "nvmlClocksThrottleReasonHwPowerBrakeSlowdown",
    "NV_TYPE_DOUBLE": "NVML_VALUE_TYPE_DOUBLE",
    "NV_TYPE_UNSIGNED": "NVML_VALUE_TYPE_UNSIGNED_INT",
    "NV_TYPE_UNSIGNED_LONG": "NVML_VALUE_TYPE_UNSIGNED_LONG",
    "NV_TYPE_UINT64": "NVML_VALUE_TYPE_UNSIGNED_LONG_LONG",
    "NV_TYPE_INT64": "NVML_VALUE_TYPE_SIGNED_LONG_LONG",
    "NV_TYPE_INT": "NVML_VALUE_TYPE_SIGNED_INT",
    "NV_GPM_VERSION": "NVML_GPM_METRICS_GET_VERSION",
    "NV_GPM_SM": "NVML_GPM_METRIC_SM_UTIL",
    "NV_GPM_OCCUPANCY": "NVML_GPM_METRIC_SM_OCCUPANCY",
    "NV_GPM_TENSOR": "NVML_GPM_METRIC_ANY_TENSOR_UTIL",
    "NV_GPM_DRAM": "NVML_GPM_METRIC_DRAM_BW_UTIL",
    "NV_GPM_FP64": "NVML_GPM_METRIC_FP64_UTIL",
    "NV_GPM_FP32": "NVML_GPM_METRIC_FP32_UTIL",
    "NV_GPM_FP16": "NVML_GPM_METRIC_FP16_UTIL",
    "NV_VERSION_OF(struct nv_memory, 2)": "nvmlMemory_v2",
    "NV_VERSION_OF(struct nv_temperature, 1)": "nvmlTemperature_v1",
    "NV_VERSION_OF(struct nv_fan, 1)": "nvmlFanSpeedInfo_v1",
}


@pytest.fixture(scope="module")
def header():
    text = HEADER.read_text()
    if int(re.search(r"#define NVML_API_VERSION\s+(\d+)", text)[1]) < 13:
        pytest.skip("nvml.h is older than 13, and lacks some of what we use")
    return text


def members_agree(ours, theirs, members):
    for member in members.split():
        mine, _, other = member.partition("=")
        yield f"offsetof(struct {ours}, {mine}) == offsetof({theirs}, {other or mine})"
        yield f"sizeof(((struct {ours} *)0)->{mine}) == sizeof((({theirs} *)0)->{other or mine})"


def test_layouts_and_constants_are_nvidias(header):
    errors = re.findall(r"NV_(\w+) = [1-9]", re.search(r"enum nv_result \{(.*?)\}", API.read_text(), re.DOTALL)[1])
    claims = [f"(int)NV_{name} == (int)NVML_ERROR_{name}" for name in errors]
    claims += [f"(long long){ours} == (long long){theirs}" for ours, theirs in CONSTANTS.items()]
    for (ours, theirs), members in STRUCTS.items():
        claims += [f"sizeof(struct {ours}) == sizeof({theirs})", *members_agree(ours, theirs, members)]
    claims += members_agree("nv_gpm_request", "nvmlGpmMetricsGet_t",
                            "version count=numMetrics earlier=sample1 later=sample2 metrics[0]")
    claims += ["sizeof(struct nv_gpm_request) >= sizeof(nvmlGpmMetricsGet_t)",
               "(int)NV_GPM_VERSION == NVML_GPM_SUPPORT_VERSION", "NVML_CLOCK_ID_CURRENT == 0"]
    program = f'#include <stddef.h>\n#include "{HEADER}"\n#include "{API}"\n'
    program += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    compiler = subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=program, text=True, capture_output=True)
    assert len(errors) > 20 and compiler.returncode == 0, compiler.stderr


def test_every_function_that_we_look_for_is_declared(header):
    names = re.findall(r'"(nvml[A-Z]\w+)"', API.with_name("library.c").read_text())
    assert len(names) > 40 and [name for name in names if not re.search(rf"\b{name}\s*\(", header)] == []

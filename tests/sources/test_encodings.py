"""What each name asks of the kernel, against perf, the kernel's ABI and the vendors' published codes."""
import subprocess
from pathlib import Path

import pytest

from sources.fake_machine import RAW, FakeMachine, encoding, needs_x86

SOFTWARE = """task-clock cpu-clock cs migrations faults minor-faults major-faults alignment-faults emulation-faults
              cgroup-switches page-faults:u page-faults:k""".split()
HARDWARE = """cycles instructions branches branch-misses cache-references cache-misses ref-cycles bus-cycles
              stalled-cycles-frontend stalled-cycles-backend cycles:u cycles:k cycles:uk""".split()
RAW_CODES = ["r01c7", "r5300c0:u", "r100000000c0", "rcb"]
BREAKPOINTS = ["mem:0x601040", "mem:0x601040:w", "mem:0x601048/8:rw", "mem:4097/1:w:u", "mem:0x401000:x"]
TERMS = ["cpu/event=0x3c/", "cpu/event=0xc0,umask=1,inv,cmask=16/u", "cpu/loads/", "cpu/loads,ldlat=31/k",
         "cpu/config=0x1234,config1=5,config2=6/", "cpu/r1a9/", "cpu/event=0x1c1/", "cpu/event=1,period=1000/",
         "box/sample,core=3,domain=2/"]


@pytest.fixture
def machine(as_user):
    """As a user, so that perf cannot mount tracefs. Everything opens."""
    machine = FakeMachine(as_user, "*=nothing")
    machine.add_core({"format/event": "config:0-7,32-35", "events/loads": "event=0xcd,umask=0x1,ldlat=3"})
    return machine.add_pmu("box", 21, {
        "format/event": "config:0-7", "format/core": "config1:4-7", "format/domain": "config2:0-3",
        "format/far": "config3:0-3", "events/sample": "event=9,core=?,domain=?"})


def perf_encodings(machine, names):
    machine.env["SYSFS_PATH"] = str(machine.root / "sys")
    subprocess.run(["perf", "stat", *(f"--event={name}" for name in names), "true"], check=True,
                   **machine.hwtally.popen_arguments(machine.env))
    return [encoding(event) for event in machine.take_opens() if event["pid"] > 0]


@needs_x86
@pytest.mark.parametrize("names", [SOFTWARE, HARDWARE, RAW_CODES, BREAKPOINTS, TERMS], ids=lambda names: names[0])
def test_names_are_encoded_as_perf_does(machine, names):
    assert machine.encodings(names) == perf_encodings(machine, names)


def test_cache_events_are_encoded_as_perf_does(machine):
    names = list(machine.list("L1-*,LLC-*,?TLB-*,branch-load*,node-*"))
    machine.take_opens()
    assert len(names) == 32 and machine.encodings(names) == perf_encodings(machine, names)


def test_a_users_term_overrides_the_events_wherever_it_stands(machine):
    assert machine.encodings(["cpu/ldlat=30,loads/", "cpu/loads,ldlat=4/", "box/domain=2,sample,core=3/"]) == [
        (RAW, 0x1cd, 30, 0, 0, 0, 0), (RAW, 0x1cd, 4, 0, 0, 0, 0), (21, 9, 0x30, 2, 0, 0, 0)]


@pytest.mark.parametrize("name, words", [
    ("cpu/event=0x1000/", "too wide"), ("cpu/evnt=1/", "umask"), ("cpu/event=x/", "needs a number"),
    ("cpu/event=1", "closing slash"), ("box/sample,domain=1/", "'core'"), ("box/sample,core=1/", "'domain'"),
    ("box/far=1/", "cannot set"), ("cpu/loads,loads/", "two events"), ("cpu/event=1,name=mine/", "--define"),
    ("cycles:pp", "no modifier ':pp'"), ("mem:0x10/3", "1, 2, 4 or 8"), ("mem:main", "not a breakpoint"),
    ("mem:0x10:wx", "not a breakpoint"), ("read", "no metric named"), ("r12345678901234567", "no metric named"),
])
def test_a_malformed_name_is_refused(machine, name, words):
    assert words in machine.refuses(name)


def test_words_that_read_as_raw_codes_can_be_defined(machine):
    rows = machine.stat("--define", "read=2", "--define", "rd=3", "-e", "duration", "--", "true")
    assert (rows["read"]["value"], rows["rd"]["value"]) == (2, 3)


NATIVES = {  # event select | unit mask << 8 | invert << 23 | counter mask << 24; then the modes that are left out
    "skx": {"INST_RETIRED:ANY_P": (0xc0, 0, 0), "br_misp_retired.all_branches": (0xc5, 0, 0),
            "skx::L2_RQSTS:MISS:u": (0x3f24, 0, 1), "UOPS_ISSUED:ANY:c=1:i=1:k": (0x180010e, 1, 0),
            "L1D:REPLACEMENT:u=1": (0x151, 0, 1), "L1D:REPLACEMENT:k:u": (0x151, 0, 0),
            "FP_ARITH:SCALAR_DOUBLE:k=1:u": (0x1c7, 0, 0)},
    "icx": {"MEM_LOAD_RETIRED:L3_MISS": (0x20d1, 0, 0)},
    "amd64_fam19h_zen3": {"RETIRED_INSTRUCTIONS": (0xc0, 0, 0), "RETIRED_FUSED_INSTRUCTIONS:u": (0x1000000d0, 0, 1),
                          "RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS:MULT_FLOPS": (0x303, 0, 0)},
}


@needs_x86
@pytest.mark.parametrize("chip", NATIVES)
def test_native_events_have_the_vendors_codes(machine, chip):
    machine.env["LIBPFM_FORCE_PMU"] = chip
    kernels_bits = 0x530000  # enable, interrupt and the modes, which the kernel sets by itself
    for name, (config, *modes) in NATIVES[chip].items():
        (opened,) = set(machine.encodings([name]))
        assert (opened[0], opened[1] & ~kernels_bits, *opened[5:]) == (RAW, config, *modes), name


@needs_x86
@pytest.mark.parametrize("name, words", [
    ("MEM_LOAD_RETIRED", "needs one"), ("L2_RQSTS:MIS", "unknown mask"), ("L1D:REPLACEMENT:c=999", "L1D*"),
    ("L1D:REPLACEMENT:k=0", "neither user nor kernel"), ("L1D:REPLACEMENT:mg=1", "neither user nor kernel"),
    ("L1D_REPLACEMENT", "Did you mean L1D:REPLACEMENT"),
])
def test_a_malformed_native_event_is_refused(machine, name, words):
    machine.env["LIBPFM_FORCE_PMU"] = "skx"
    assert words in machine.refuses(name)


@needs_x86
def test_an_uncore_event_without_its_driver_is_not_counted_on_the_cores(machine):
    if Path("/sys/bus/event_source/devices/amd_l3").exists():
        pytest.skip("libpfm4 finds the real driver")
    machine.env["LIBPFM_FORCE_PMU"] = "amd64_fam19h_zen3_l3"
    (row,) = machine.stat("-e", "amd64_fam19h_zen3_l3::UNC_L3_REQUESTS", "--", "true").values()
    assert row["status"] == "unsupported" and "no driver" in row["reason"]
    assert machine.take_opens() == []


@needs_x86
def test_another_cpus_event_is_a_row_and_not_a_typo(machine):
    name = "knc::DATA_READ"
    row = machine.stat("-e", name, "--", "true")[name]
    assert row["status"] == "unsupported" and "--chip" in row["reason"]
    assert "no metric named" in machine.refuses("knc::DATA_RED")

"""QEMU's `max`, which is no CPU that libpfm4 knows."""
import pytest

from emulated.machine import MOST_OF_OUR_OWN, SHORTCUTS, SLOTS, Setup

SETUP = Setup(cpu="max,pauth=off")


@pytest.mark.parametrize("name", ["instructions", "cycles", "r08", "armv8_pmuv3/inst_retired/", "cpu/event=0x8/",
                                  "PAPI_TOT_INS", "PAPI_TOT_CYC"])
def test_generic_and_sysfs_events_and_common_presets_count(guest_user, name):
    short, long = (guest_user.stat("-e", name, "--", "loop", length)[name] for length in (1_000_000, 3_000_000))
    assert long["value"] - short["value"] == 2_000_000


def test_a_thread_reads_in_user_space(guest_root):
    [constant] = guest_root.usual_surpluses(SHORTCUTS, ["instructions:u"], [2, 2_000, 500_000])["instructions:u"]
    assert 0 < constant < MOST_OF_OUR_OWN
    results = guest_root.measure_self("loops", SHORTCUTS, "instructions:k", *[2_000] * 5)
    assert min(result["instructions:k"]["value"] for result in results) == 0


def test_list(guest_root):
    available = {name for name, metric in guest_root.list().items() if metric["status"] == "ok"}
    assert {"instructions", "armv8_pmuv3/inst_retired/", "PAPI_TOT_INS"} <= available
    assert not {"INST_RETIRED", "PAPI_L1_DCM", "cache-misses"} & available


def test_doctor(guest):
    findings = guest.doctor()
    assert findings["native event names"]["cause"] == "unknown_cpu"
    assert findings["hardware events"]["detail"].startswith(f"{SLOTS} can be counted at once")

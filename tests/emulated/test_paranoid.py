"""At Debian's kernel.perf_event_paranoid=3 an ordinary user may open no event at all."""
import pytest

from emulated.machine import MOST_BEFORE_MAIN, Setup

SETUP = Setup(paranoid=3)


def test_doctor_names_the_level_and_the_smallest_change(guest_user):
    findings = guest_user.doctor()
    for subject in ("perf events", "hardware events"):
        assert (findings[subject]["status"], findings[subject]["cause"]) == ("denied", "paranoid")
        assert "perf_event_paranoid is 3" in findings[subject]["detail"]
        assert "kernel.perf_event_paranoid=2" in findings[subject]["remedy"]


def test_the_default_set_comes_from_the_accounts(guest_user):
    rows = guest_user.stat("--", "loop", 100_000_000)
    for name in ("duration", "task-clock", "cpus-used", "context-switches", "page-faults", "process.rss_peak"):
        assert rows[name]["status"] == "ok", name
    assert rows["task-clock"]["value"] == pytest.approx(0.1, rel=0.03)  # an instruction takes 1 ns
    assert rows["page-faults"]["value"] > 0
    for name in ("cycles", "instructions", "ipc"):
        assert (rows[name]["status"], rows[name]["value"]) == ("denied", None)
        assert "perf_event_paranoid is 3" in rows[name]["reason"]


def test_list_calls_hardware_events_denied(guest_user):
    metrics = guest_user.list("instructions,PAPI_TOT_INS,INST_RETIRED")
    assert [metric["status"] for metric in metrics.values()] == ["denied"] * 3


def test_root_still_counts(guest_root):
    row = guest_root.stat("-e", "instructions:u", "--", "loop", 1_000_000)["instructions:u"]
    assert 0 < row["value"] - 1_000_000 < MOST_BEFORE_MAIN

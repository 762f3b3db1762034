"""What stands between a user and the counters, what `doctor` calls it, and what is counted all the same."""
import re

import pytest

from sources.fake_machine import RAW, FakeMachine, findings, real_paranoid


def causes(found):
    return {subject: finding["cause"] for subject, finding in found.items() if finding["cause"]}


def filtered(hwtally, answer):
    return [hwtally.programs / "filtered", answer]


@pytest.mark.parametrize("flags, words", [("fpu hypervisor avx", "machine has no"), ("fpu avx", "has found no")])
def test_doctor_names_a_missing_pmu(anyone, flags, words):
    machine = FakeMachine(anyone)
    machine.write("proc/cpuinfo", f"flags\t: {flags}")
    found = findings(machine.json("doctor"))
    assert found["hardware events"]["cause"] == "no_pmu" and words in found["hardware events"]["detail"]
    assert found["software events"]["status"] == "ok"


@pytest.mark.parametrize("level, needs", [(3, {"perf events": 2, "hardware events": 2}),
                                          (2, {"kernel mode": 1, "whole CPUs": 0}), (1, {"whole CPUs": 0}), (0, {})])
def test_doctor_names_the_smallest_change_of_paranoid(as_root, level, needs):
    machine = FakeMachine(as_root, f"{RAW}=faults", FAKE_PMU_PARANOID=str(level)).add_core()
    found = findings(machine.json("doctor"))
    assert {subject: int(re.search(r"perf_event_paranoid=(\d)", finding["remedy"])[1])
            for subject, finding in found.items() if finding["cause"] == "paranoid"} == needs


@pytest.mark.skipif(real_paranoid() != 2, reason="needs perf_event_paranoid 2")
@pytest.mark.parametrize("harmless_filter", [False, True])
def test_doctor_blames_the_real_paranoid_level(as_user, harmless_filter):
    found = findings(as_user.json("doctor", under=filtered(as_user, "allow") if harmless_filter else ()))
    assert (found["kernel mode"]["cause"], found["whole CPUs"]["cause"]) == ("paranoid", "paranoid")
    assert "seccomp" not in causes(found).values()


def test_paranoid_is_not_blamed_for_what_it_allows(hwtally):
    """As under a security module: the level is 2, and yet everything is refused."""
    machine = FakeMachine(hwtally, f"{RAW}=faults", FAKE_PMU_PARANOID="3").add_core()
    machine.write("proc/sys/kernel/perf_event_paranoid", 2)
    assert findings(machine.json("doctor"))["perf events"]["cause"] == "refused"
    for row in machine.stat("-e", "cycles,cycles:k", "--", "true").values():
        assert row["status"] == "denied" and "sysctl" not in row["reason"]


@pytest.mark.parametrize("answer", ["EPERM", "ENOSYS", "EACCES"])
def test_doctor_names_a_seccomp_filter(anyone, answer):
    found = findings(anyone.json("doctor", under=filtered(anyone, answer)))
    assert (found["perf events"]["status"], found["perf events"]["cause"]) == ("denied", "seccomp")
    assert "paranoid" not in causes(found).values()
    row = anyone.stat("-a", "-e", "cs", "--", "true", under=filtered(anyone, answer))["cs"]
    assert row["status"] == "denied" and "seccomp" in row["reason"]


@pytest.mark.parametrize("barrier", ["EPERM", "ENOSYS", "level 3"])
def test_without_perf_events_the_default_set_is_still_true(anyone, barrier):
    barred = {"under": filtered(anyone, barrier)} if barrier != "level 3" else {
        "env": FakeMachine(anyone, FAKE_PMU_PARANOID="3").env}
    rows = anyone.stat("--", anyone.workload, "child", "threads", 2, "touch", 2000, "read", 1000, "sleep", 40,
                       "spin", 40, **barred)
    assert {rows[name]["status"] for name in ("task-clock", "page-faults", "context-switches")} == {"ok"}
    assert 6000 <= rows["page-faults"]["value"] < 6400
    assert 80 <= rows["context-switches"]["value"] < 1000
    assert 0.078 <= rows["task-clock"]["value"] < 0.2
    assert rows["cycles"]["value"] is None and rows["cpu-migrations"]["status"] != "ok"


@pytest.mark.parametrize("limit", [4, 5, 6, 16])
def test_doctor_names_too_few_descriptors_and_invents_nothing(optimised, limit):
    plenty = findings(optimised.json("doctor"))
    found = findings(optimised.json("doctor", under=["prlimit", f"--nofile={limit}"]))
    assert [cause for subject, cause in causes(found).items() if subject not in causes(plenty)] == ["descriptors"]
    for subject in {"breakpoints", "hardware events"} & found.keys():
        assert re.findall(r"\d+", found[subject]["detail"]) in ([], re.findall(r"\d+", plenty[subject]["detail"]))


@pytest.mark.parametrize("library", ["/nowhere/libpfm.so.4", "libm.so.6"])
def test_doctor_names_a_missing_or_wrong_library(hwtally, library):
    finding = findings(hwtally.json("doctor", env={"HWTALLY_PFM_LIBRARY": library}))["native event names"]
    assert finding["cause"] == "missing_library" and library in finding["detail"] and "libpfm4" in finding["remedy"]
    assert "libpfm4" in hwtally.fails("list", "INST_RETIRED:ANY_P", status=2, env={"HWTALLY_PFM_LIBRARY": library})


def test_a_cpu_that_libpfm4_does_not_know_keeps_its_generic_and_sysfs_events(hwtally):
    machine = FakeMachine(hwtally, f"{RAW}=faults", LIBPFM_FORCE_PMU="none").add_core({"events/loads": "event=1"})
    assert findings(machine.json("doctor"))["native event names"]["cause"] == "unknown_cpu"
    rows = machine.stat("-e", "page-faults:u,cycles:u,loads:u,PAPI_TOT_INS:u", "--", "true")
    assert {(row["status"], row["value"]) for row in rows.values()} == {("ok", rows["page-faults:u"]["value"])}

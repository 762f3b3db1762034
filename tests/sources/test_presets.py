"""PAPI's presets and libpfm4's tables, offline and with either one missing."""
import csv
import random
import re
import subprocess
from collections import defaultdict

import pytest

from sources.fake_machine import FakeMachine, findings, needs_x86

pytestmark = needs_x86
OPERATORS = {"+": lambda a, b: a + b, "-": lambda a, b: a - b, "*": lambda a, b: a * b, "/": lambda a, b: a / b}
COMMON = {
    "PAPI_TOT_INS": "instructions", "PAPI_TOT_CYC": "cycles", "PAPI_REF_CYC": "ref-cycles", "PAPI_BR_INS": "branches",
    "PAPI_BR_MSP": "branch-misses", "PAPI_L1_LDM": "L1-dcache-load-misses", "PAPI_L1_ICM": "L1-icache-load-misses",
    "PAPI_TLB_IM": "iTLB-load-misses",
}


def papi_definitions(chip):
    text = subprocess.run(["papi_decode", "-a"], env={"PATH": "/usr/bin:/bin", "LIBPFM_FORCE_PMU": chip}, check=True,
                          capture_output=True, text=True).stdout
    # It prints its first preset even when that has no definition.
    return {row[0]: (row[1], row[2], row[6:]) for row in csv.reader(text.splitlines())
            if len(row) > 6 and row[0].startswith("PAPI_")}


def papi_value(kind, postfix, counts):
    if kind != "DERIVED_POSTFIX":
        sign = {"NOT_DERIVED": 0, "DERIVED_CMPD": 0, "DERIVED_ADD": 1, "DERIVED_SUB": -1}[kind]
        return counts[0] + sign * sum(counts[1:])
    stack = []
    for token in filter(None, postfix.split("|")):
        if token in OPERATORS:
            stack[-2:] = [OPERATORS[token](*stack[-2:])]
        else:
            stack.append(counts[int(token[1:])] if token[0] == "N" else float(token))
    return stack[0]


def formula_value(formula, counts):
    return eval(re.sub("`(.*?)`", lambda native: str(counts[native[1]]), formula), {"__builtins__": {}})


def formulas(listed):
    return {name: metric["formula"] for name, metric in listed.items()}


@pytest.mark.parametrize("chip", ["skx", "amd64_fam19h_zen3", "icx", "bdw_ep", "hsw", "snb_ep", "wsm", "knl", "core",
                                  "amd64_fam17h_zen1", "amd64_fam15h_interlagos", "amd64_fam10h_istanbul"])
def test_presets_agree_with_papi(hwtally, chip):
    theirs, ours = papi_definitions(chip), formulas(hwtally.list("--chip", chip, "@presets"))
    assert len(theirs) > 20 and ours.keys() == theirs.keys()
    counts = defaultdict(lambda: random.randrange(1, 10**9))
    for name, (kind, postfix, natives) in theirs.items():
        assert set(re.findall("`(.*?)`", ours[name])) == set(natives), name
        expected = papi_value(kind, postfix, [counts[native] for native in natives])
        assert formula_value(ours[name], counts) == pytest.approx(expected, rel=1e-12), name


@pytest.mark.parametrize("chip, events, masks", [("skx", 86, 461), ("amd64_fam19h_zen3", 62, 122)])
def test_a_chip_is_listed_offline(hwtally, chip, events, masks):
    """The figures are those of libpfm4 4.13."""
    listed = hwtally.list("--chip", chip, "@native")
    assert len({name.split(":")[0] for name in listed}) == events
    assert sum(":" in name for name in listed) == masks
    assert "ok" not in {metric["status"] for metric in listed.values()}


def test_an_offline_chip_borrows_nothing_from_this_machine(hwtally):
    machine = FakeMachine(hwtally, "4=nothing").add_core({"events/only-here": "event=1"})
    assert machine.list("only-here")["only-here"]["status"] in ("ok", "partial")
    hwtally.fails("list", "--root", machine.root, "--chip", "skx", "only-here", status=2)
    plan = hwtally.json("plan", "--root", machine.root, "--chip", "skx", "-e", "cpu/event=0xb7,offcore_rsp=1/")
    assert plan["passes"] == [{"counters": ["cpu/event=0xb7,offcore_rsp=1/"]}]


def test_an_offline_chip_is_not_given_another_vendors_sysfs_events(hwtally):
    plan = hwtally.json("plan", "--chip", "amd64_fam19h_zen3", "-e", "@topdown")
    assert plan["passes"] == [] and len(plan["left_out"]) == 5


def test_offline_two_names_of_one_event_take_one_slot(hwtally):
    def counters(names):
        return sum(len(one["counters"]) for one in hwtally.json("plan", "--chip", "skx", "-e", names)["passes"])

    assert counters("PAPI_DP_OPS,cpu.flops.dp") == 4
    assert counters("L2_RQSTS:MISS,l2_rqsts.miss,skx::L2_RQSTS:MISS") == 1
    assert counters("L2_RQSTS:MISS,L2_RQSTS:MISS:c=1,L2_RQSTS:MISS:c=2,L2_RQSTS:MISS:u,L2_RQSTS:REFERENCES") == 5
    assert ".per_cycle_active" in hwtally.list("--chip", "skx", "PAPI_TOT_INS")["PAPI_TOT_INS"]["suffixes"]


def test_an_unknown_chip_gets_the_known_ones(hwtally):
    message = hwtally.fails("list", "--chip", "skz", status=2)
    assert "'skz'" in message and {"skx", "amd64_fam19h_zen3"} <= set(re.findall(r"\w+", message))


@pytest.mark.parametrize("variable, cause, remedy", [("HWTALLY_PFM_LIBRARY", "missing_library", "libpfm4"),
                                                     ("PAPI_CSV_EVENT_FILE", "missing_file", "PAPI_CSV_EVENT_FILE")])
def test_the_common_presets_need_neither_papi_nor_libpfm4(hwtally, variable, cause, remedy):
    machine = FakeMachine(hwtally, "4/1=faults", LIBPFM_FORCE_PMU="skx", **{variable: "/nowhere/it"}).add_core()
    assert formulas(machine.list("@presets")) == COMMON
    rows = machine.stat("-e", "PAPI_TOT_INS:u,page-faults:u,PAPI_DP_OPS", "--", hwtally.workload, "touch", 500)
    assert rows["PAPI_TOT_INS:u"]["value"] == rows["page-faults:u"]["value"] >= 500
    assert rows["PAPI_DP_OPS"]["status"] == "unsupported"
    assert "/nowhere/it" in rows["PAPI_DP_OPS"]["reason"] and remedy in rows["PAPI_DP_OPS"]["reason"]
    finding = findings(machine.json("doctor"))["PAPI presets"]
    assert (finding["status"], finding["cause"]) == ("partial", cause)


def test_a_cpu_that_papi_does_not_know_gets_the_common_presets(hwtally, folder):
    (folder / "events.csv").write_text("CPU,icx\nPRESET,PAPI_TOT_INS,NOT_DERIVED,INST_RETIRED:ANY_P\n")
    machine = FakeMachine(hwtally, LIBPFM_FORCE_PMU="skx", PAPI_CSV_EVENT_FILE="events.csv")
    assert formulas(machine.list("@presets")) == COMMON
    assert findings(machine.json("doctor"))["PAPI presets"]["cause"] == "unknown_cpu"


def test_a_file_as_people_save_it_is_counted_with(hwtally, folder):
    cycles, retired = "UNHALTED_CORE_CYCLES", "INST_RETIRED:ANY_P"
    lines = [
        "\ufeffCPU, skx", "# a comment, with a comma", "CPU,icx", "",
        f"PRESET, PAPI_TOT_INS, NOT_DERIVED, '{retired}' # not, a native",
        f'PRESET,PAPI_TOT_CYC,NOT_DERIVED,"{cycles}",NOTE,"a note, with a comma"',
        f"PRESET,PAPI_LD_INS,DERIVED_INFIX,(N0*7-N1)/2-N0,{retired},{cycles}",
        f"PRESET,PAPI_SR_INS,DERIVED_POSTFIX,N0|9|*|N1|N0|+|-|,{retired},{cycles}",
        f"PRESET,PAPI_BR_INS,DERIVED_POSTFIX,N0|N5|+|,{retired}",
        "PRESET,PAPI_BR_CN,NOT_DERIVED,NO_SUCH_EVENT",
        "CPU,hsw", f"PRESET,PAPI_BR_MSP,NOT_DERIVED,{retired}",
    ]
    (folder / "events.csv").write_bytes("\r\n".join(lines).encode())
    machine = FakeMachine(hwtally, "4=faults", LIBPFM_FORCE_PMU="skx", PAPI_CSV_EVENT_FILE="events.csv").add_core()
    rows = machine.stat("-e", "page-faults,@presets", "--", hwtally.workload, "touch", 500)
    faults = rows.pop("page-faults")["value"]
    assert {name: row["value"] / faults for name, row in rows.items()} == {
        "PAPI_TOT_INS": 1, "PAPI_TOT_CYC": 1, "PAPI_LD_INS": 2, "PAPI_SR_INS": 7}


@pytest.mark.parametrize("request_, loads", [([], False), (["-e", "page-faults,cache-*"], False),
                                             (["-e", "PAPI_TOT_INS"], True)])
def test_libpfm4_is_loaded_only_for_its_names(optimised, request_, loads):
    assert ("libpfm" in optimised.run("stat", *request_, "--", "true", env={"LD_DEBUG": "files"}).stderr) == loads

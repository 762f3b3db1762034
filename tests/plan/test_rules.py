"""Each rule on a case with a known answer, the refusals, and the largest request."""
import platform

import pytest

from harness import watched
from plan.rules import Rules, plan_of, sum_of, write_catalog


def catalog_of(blocks, counters, **more):
    """A counter is named for its block and event, as A_1."""
    counters = counters if isinstance(counters, dict) else dict.fromkeys(counters.split(), {})
    return {"blocks": [{"name": name, **keys} for name, keys in blocks.items()],
            "counters": [{"name": name, "block": name.split("_")[0], "event": int(name.split("_")[1]), **keys}
                         for name, keys in counters.items()], **more}


TWO = {"slots": 2}
PASSES = {
    "slots": (3, catalog_of({"A": TWO}, "A_0 A_1 A_2 A_3 A_4")),
    "pool": (2, catalog_of({"A": TWO, "B": {"pool": "A"}}, "A_0 B_0 B_1")),
    "two slots": (3, catalog_of({"A": {"slots": 3}}, dict.fromkeys(["A_0", "A_1", "A_2"], TWO))),
    "excludes": (2, catalog_of({"A": {}, "B": {}}, dict.fromkeys(["A_0", "B_0"], {"excludes": "level"}))),
    "stages": (3, catalog_of({"A": {"stage": "all"}, "P": {"stage": "ps"}, "V": {"stage": "vs"}}, "A_0 P_0 V_0")),
    "staged events": (2, catalog_of({"A": {"stage": "ps"}, "B": {"stage": "ps"}}, "A_0 B_0 A_1 B_1",
                                    limits={"staged_events": 1})),
    "isolated, one stage": (2, catalog_of({"T": {"isolated": True}, "P": {"stage": "ps"}}, "T_0 P_0")),
    "isolated, all stages": (1, catalog_of({"T": {"isolated": True}, "A": {"stage": "all"}}, "T_0 A_0")),
    "exclusive": (2, catalog_of({"T": {"exclusive": True}, "A": {}}, "T_0 T_1 A_0")),
    "counters per pass": (2, catalog_of({"A": {}, "B": {}}, "A_0 A_1 B_0", limits={"counters_per_pass": 2})),
}


@pytest.mark.parametrize("rule", PASSES)
def test_a_rule_costs_its_passes(hwtally, rule):
    passes, catalog = PASSES[rule]
    rules = Rules(catalog)
    plan = hwtally.json("plan", "--catalog", write_catalog(hwtally, catalog))
    rules.check(rules.counters, plan)
    assert (len(plan["passes"]), plan["lower_bound"]) == (passes, passes)
    assert rules.is_legal(rules.counters) == (passes == 1)


def test_a_counter_is_repeated_to_keep_a_metric_whole(anyone):
    metrics = [sum_of("ab", ["A_0", "A_1"]), sum_of("bc", ["A_1", "A_2"]), sum_of("ac", ["A_0", "A_2"]),
               sum_of("abc", ["A_0", "A_1", "A_2"])]
    path = write_catalog(anyone, catalog_of({"A": TWO}, "A_0 A_1 A_2", metrics=metrics))
    plan = plan_of(anyone, path, ["abc", "ab", "bc", "ac"])
    assert sorted(one["counters"] for one in plan["passes"]) == [["A_0", "A_1"], ["A_0", "A_2"], ["A_1", "A_2"]]
    assert (plan["lower_bound"], plan["split"]) == (3, ["abc"])


@pytest.mark.parametrize("blocks, keys, words", [
    ({"Z": {"slots": 0}}, {}, "Z_7 cannot be counted: its block Z has no slots"),
    ({"P": {"slots": 0}, "Z": {"pool": "P"}}, {}, "Z_7 cannot be counted: its block P has no slots"),
    ({"Z": {"slots": 1}}, TWO, "Z_7 cannot be counted: it takes 2 slots"),
    ({"Z": {"isolated": True, "stage": "ps"}}, {}, "Z_7 cannot be counted: its block Z is isolated"),
])
@pytest.mark.parametrize("request_text", ["Z_7", "A_0,both"])
def test_a_counter_that_fits_no_pass_is_named(hwtally, blocks, keys, words, request_text):
    catalog = catalog_of({"A": TWO, **blocks}, {"A_0": {}, "Z_7": keys}, metrics=[sum_of("both", ["A_0", "Z_7"])])
    assert words in hwtally.fails("plan", "--catalog", write_catalog(hwtally, catalog), "-e", request_text, status=2)


@pytest.mark.parametrize("block_count, keys, passes", [(40, TWO, 250), (10000, {"exclusive": True}, 10000)])
def test_the_largest_request(optimised, block_count, keys, passes):
    names = [f"B{index % block_count}_{index // block_count}" for index in range(20000)]
    catalog = catalog_of({f"B{index}": keys for index in range(block_count)}, " ".join(names))
    plan = plan_of(optimised, write_catalog(optimised, catalog), names)
    Rules(catalog).check(names, plan)
    assert (len(plan["passes"]), plan["lower_bound"]) == (passes, passes)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs libpfm4's tables for x86")
@pytest.mark.parametrize("chip, passes", [("skx", 3), ("spr", 3), ("amd64_fam19h_zen3", 2)])
def test_an_absent_cpu_has_four_slots_on_intel_and_six_on_zen(hwtally, chip, passes):
    plan = hwtally.json("plan", "--chip", chip, "-e", ",".join(f"r1{code:02x}" for code in range(12)))
    assert (len(plan["passes"]), plan["lower_bound"]) == (passes, passes)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other CPUs have another number of watchpoints")
def test_the_kernel_says_that_ten_watched_words_need_three_passes(anyone):
    words = [watched(word) for word in range(10)]
    plan = anyone.json("plan", "-e", ",".join(words))
    assert sorted(name for one in plan["passes"] for name in one["counters"]) == sorted(words)
    assert max(len(one["counters"]) for one in plan["passes"]) == 4
    assert (len(plan["passes"]), plan["lower_bound"]) == (3, 3)

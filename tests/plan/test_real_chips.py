"""Requests for real GPUs, whose fewest passes are known."""
import csv
import json

import pytest
import yaml

from plan.rules import Rules, plan_of, write_catalog


@pytest.mark.parametrize("chip", ["gfx1030", "gfx1100"])
def test_every_request_is_planned_at_its_lower_bound(hwtally, reference_data, chip):
    path = reference_data / "planning" / f"{chip}.yaml"
    rules = Rules(yaml.safe_load(path.read_text()))
    with open(path.with_suffix(".requests.tsv")) as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == {"gfx1030": 44, "gfx1100": 43}[chip]
    found, known = {}, {}
    for row in rows if hwtally.build == "optimised" else rows[::8]:
        request = row["metrics"].split(",")
        plan = plan_of(hwtally, path, request)
        rules.check(request, plan)
        found[row["request"]] = (len(plan["passes"]), plan["lower_bound"])
        known[row["request"]] = (int(row["lower_bound"]),) * 2
    assert found == known


def instinct_catalog(slots, recording):
    """A level counter takes a second slot, and tolerates no other. SQC has no slots of its own."""
    counters = []
    for block, names in recording["counters"].items():
        for event, name in enumerate(names):
            level = {"slots": 2, "excludes": "level"} if name in recording["level_counters"] else {}
            counters.append({"name": name, "block": "SQC" if name.startswith("SQC_") else block, "event": event,
                             **level})
    blocks = [{"name": name, "slots": count} for name, count in slots.items()]
    return {"blocks": blocks + [{"name": "SQC", "pool": "SQ"}], "counters": counters}


@pytest.mark.parametrize("index, passes", [(0, 14), (1, 12)])
def test_a_full_analysis_of_gfx942(hwtally, reference_data, index, passes):
    data = json.loads((reference_data / "planning" / "gfx942.json").read_text())
    catalog = instinct_catalog(data["slots"], data["requests"][index])
    request = [counter["name"] for counter in catalog["counters"]]
    plan = plan_of(hwtally, write_catalog(hwtally, catalog), request)
    Rules(catalog).check(request, plan)
    assert (len(plan["passes"]), plan["lower_bound"]) == (passes, passes)

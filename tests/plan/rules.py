"""The rules of docs/planner.md, written again from their text, to judge the planner by."""
import itertools
import json
import re
from collections import Counter


class Rules:
    """A catalog whose formulas add up counters."""

    def __init__(self, catalog):
        self.limits = catalog.get("limits", {})
        self.blocks = {block["name"]: block for block in catalog["blocks"]}
        self.counters = {counter["name"]: counter for counter in catalog["counters"]}
        self.inputs = {name: frozenset([name]) for name in self.counters}
        for metric in catalog.get("metrics", []):
            self.inputs[metric["name"]] = frozenset(re.findall(r"(\w+)\.sum", metric["formula"]))

    def is_legal(self, names):
        counters = [self.counters[name] for name in names]
        blocks = [self.blocks[counter["block"]] for counter in counters]
        taken = Counter()
        for counter, block in zip(counters, blocks):
            taken[block.get("pool", block["name"])] += counter.get("slots", 1)
        stages = {block["stage"] for block in blocks if "stage" in block}
        staged_events = {counter["event"] for counter, block in zip(counters, blocks) if "stage" in block}
        words = [counter["excludes"] for counter in counters if "excludes" in counter]
        return (all(slots <= self.blocks[pool].get("slots", slots) for pool, slots in taken.items())
                and len(stages) <= 1
                and len(staged_events) <= self.limits.get("staged_events", len(counters))
                and not (stages - {"all"} and any(block.get("isolated") for block in blocks))
                and not (any(block.get("exclusive") for block in blocks) and len({b["name"] for b in blocks}) > 1)
                and len(words) == len(set(words))
                and len(counters) <= self.limits.get("counters_per_pass", len(counters)))

    def check(self, request, plan):
        passes = [frozenset(one["counters"]) for one in plan["passes"]]
        assert [len(one) for one in passes] == [len(one["counters"]) for one in plan["passes"]]
        assert [one for one in passes if not one or not self.is_legal(one)] == []
        assert set().union(*passes) == set().union(*(self.inputs[name] for name in request))
        split = {name for name in request if not self.is_legal(self.inputs[name])}
        assert plan["split"] == sorted(split)
        holders = {}
        for one in passes:
            for name in one:
                holders.setdefault(name, []).append(one)
        for name in set(request) - split:
            assert any(self.inputs[name] <= one for one in holders[min(self.inputs[name])]), name
        assert 1 <= plan["lower_bound"] <= len(passes)

    def fewest_passes(self, request):
        """By trying every way."""
        wholes = set()
        for inputs in (self.inputs[name] for name in request):
            wholes |= {inputs} if self.is_legal(inputs) else {frozenset([name]) for name in inputs}
        wholes = sorted((one for one in wholes if not any(one < other for other in wholes)),
                        key=lambda one: (-len(one), sorted(one)))
        known = {}

        def is_legal(names):
            if names not in known:
                known[names] = self.is_legal(names)
            return known[names]

        def can_place(index, passes, most):
            if index == len(wholes):
                return True
            for at, held in enumerate(passes + [frozenset()] * (len(passes) < most)):
                joined = held | wholes[index]
                if is_legal(joined) and can_place(index + 1, passes[:at] + [joined] + passes[at + 1:], most):
                    return True
            return False

        return next(most for most in itertools.count(1) if can_place(0, [], most))


def write_catalog(hwtally, catalog):
    """JSON is YAML too."""
    path = hwtally.folder / "catalog.yaml"
    path.write_text(json.dumps({"hwtally": 1, "device": "made-up", **catalog}, indent=0))
    return path


def plan_of(hwtally, path, request, *options):
    lists = [word for at in range(0, len(request), 2000) for word in ("-e", ",".join(request[at:at + 2000]))]
    return json.loads(hwtally.run("plan", "--catalog", path, "--format", "json", *lists, *options).stdout)


def sum_of(name, inputs):
    return {"name": name, "formula": " + ".join(f"{counter}.sum" for counter in inputs)}

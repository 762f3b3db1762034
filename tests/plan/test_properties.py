"""What must hold for any catalog, on seeded random ones."""
import random

import pytest

from plan.rules import Rules, plan_of, sum_of, write_catalog


def random_blocks(rng, count):
    blocks = []
    for index in range(count):
        block = {"name": f"B{index}"}
        if blocks and rng.random() < 0.25:
            block["pool"] = rng.choice([other["name"] for other in blocks if "pool" not in other])
        elif rng.random() < 0.9:
            block["slots"] = rng.randint(1, 5)
        if rng.random() < 0.35:
            block["stage"] = rng.choice(["all", "ps", "vs"])
        if block.get("stage", "all") == "all" and rng.random() < 0.25:
            block["isolated"] = True
        if rng.random() < 0.1:
            block["exclusive"] = True
        blocks.append(block)
    return blocks


def random_problem(seed, block_count, counter_count, metric_count):
    rng = random.Random(seed)
    blocks = random_blocks(rng, rng.randint(1, block_count))
    slots = {block["name"]: block.get("slots", 2) for block in blocks}
    places = [(block, event) for block in blocks for event in range(counter_count // len(blocks) + 2)]
    counters = []
    for block, event in rng.sample(places, counter_count):
        counter = {"name": f"{block['name']}_{event}", "block": block["name"], "event": event}
        if slots[block.get("pool", block["name"])] > 1 and rng.random() < 0.15:
            counter["slots"] = 2
        if rng.random() < 0.15:
            counter["excludes"] = rng.choice("xy")
        counters.append(counter)
    names = [counter["name"] for counter in counters]
    metrics = [sum_of(f"m{index}", rng.sample(names, rng.randint(1, 4))) for index in range(metric_count)]
    limits = {key: rng.randint(1, most) for key, most in [("staged_events", 4), ("counters_per_pass", 8)]
              if rng.random() < 0.3}
    request = [metric["name"] for metric in metrics] + rng.sample(names, rng.randint(0, counter_count // 3))
    return {"limits": limits, "blocks": blocks, "counters": counters, "metrics": metrics}, request


def seeds(hwtally, count):
    return range(count if hwtally.build == "optimised" else count // 10)


@pytest.mark.parametrize("count, size", [(100, (6, 30, 20)), (10, (12, 300, 400))])
def test_a_plan_is_legal_and_the_same_in_any_order(hwtally, count, size):
    for seed in seeds(hwtally, count):
        print("seed", seed)
        catalog, request = random_problem(seed, *size)
        plan = plan_of(hwtally, write_catalog(hwtally, catalog), request)
        Rules(catalog).check(request, plan)
        for shuffled in (request, catalog["counters"], catalog["metrics"]):
            random.Random(seed).shuffle(shuffled)
        assert plan_of(hwtally, write_catalog(hwtally, catalog), request) == plan


def test_a_small_plan_has_the_fewest_passes_and_proves_it(hwtally):
    for seed in seeds(hwtally, 300):
        catalog, request = random_problem(seed, 4, 14, 9)
        rules = Rules(catalog)
        plan = plan_of(hwtally, write_catalog(hwtally, catalog), request)
        rules.check(request, plan)
        assert plan["lower_bound"] == rules.fewest_passes(request) == len(plan["passes"]), seed


def test_the_bound_of_a_larger_problem_is_no_higher_than_a_planted_plan(hwtally):
    """Too large to try every way: the metrics are drawn from passes that are known to be legal."""
    for seed in seeds(hwtally, 40):
        rng = random.Random(seed)
        catalog, _ = random_problem(seed, 6, 200, 0)
        rules = Rules(catalog)
        unused, planted = list(rules.counters), rng.randint(3, 20)
        for _ in range(planted):
            held = []
            for name in rng.sample(unused, min(len(unused), 60)):
                if rules.is_legal(held + [name]):
                    held.append(name)
                    unused.remove(name)
            wholes = [[name] for name in held] + [rng.sample(held, min(2, len(held))) for _ in held]
            for inputs in wholes:
                catalog["metrics"].append(sum_of(f"m{len(catalog['metrics'])}", inputs))
        request = [metric["name"] for metric in catalog["metrics"]]
        plan = plan_of(hwtally, write_catalog(hwtally, catalog), request)
        Rules(catalog).check(request, plan)
        assert plan["lower_bound"] <= planted, seed

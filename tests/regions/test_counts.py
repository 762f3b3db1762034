"""Regions read known amounts of work."""
import os

import pytest

from harness import watched
from regions.marked import FOUR_EVENTS, OUTSIDE, SLACK, Results, stat

TEAM = " ".join(f"thread {{ in outer {{ touch {1000 * n} in inner {{ touch {9000 * n} }} }} touch 50 }}"
                for n in (1, 2, 3)) + " join"


def test_threads_read_their_pages_and_all_adds_up(anyone):
    results = stat(anyone, TEAM, per="thread,region")
    results.warns()
    for n in (1, 2, 3):
        results.has_faults(10_000 * n, "outer", thread=n)
        results.has_faults(1000 * n, "outer", "own", thread=n)
        results.has_faults(9000 * n, "outer/inner", thread=n)
        assert results.value("page-faults", OUTSIDE, thread=n) >= 50
    results.has_faults(60_000, "outer", slack=3 * SLACK)
    for place in [{}, {"thread": 1}, {"thread": 2}, {"thread": 3}]:
        parts = [(OUTSIDE,), ("outer", "own"), ("outer/inner", "own")]
        assert sum(results.value("page-faults", *part, **place) for part in parts) == \
            results.value("page-faults", **place)


def test_rare_faults_among_many_still_calls_go_to_the_right_region(anyone):
    results = stat(anyone, "repeat 300 { in a { repeat 200 { in still { } } in b { touch 1 } } in c { touch 2 } }",
                   metrics=f"{FOUR_EVENTS},calls")
    for region, faults, calls in [("a", 300, 300), ("a/still", 0, 60_000), ("a/b", 300, 300), ("c", 600, 300)]:
        results.has_faults(faults, region)
        assert results.value("calls", region) == calls


def test_switches_and_cpu_time(anyone):
    results = stat(anyone, "in sleepy { sleep 40 } in busy { spin 60 } in idle { nap 60 }", metrics=FOUR_EVENTS)
    assert 39 <= results.value("context-switches", "sleepy") < 120
    assert 1 <= results.value("context-switches", "idle") < 20
    assert 0.05 < results.value("task-clock", "busy") < 0.2
    assert results.value("task-clock", "idle") < 0.03
    assert sum(results.value("task-clock", region) for region in ("sleepy", "busy", "idle", OUTSIDE)) == \
        pytest.approx(results.value("task-clock"), rel=0.01)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_migrations(anyone):
    results = stat(anyone, "hop 2 in few { hop 7 } in none { sleep 5 } in many { hop 300 }", metrics="cpu-migrations")
    for region, moves in [("few", 7), ("none", 0), ("many", 300)]:
        assert results.value("cpu-migrations", region) == pytest.approx(moves, abs=1)


def test_cpu_time_of_calls_that_took_no_reading(anyone):
    results = stat(anyone, "in all { repeat 300000 { in one { } } }", metrics="task-clock,duration")
    cpu, wall = (results.value(metric, "all/one") for metric in ("task-clock", "duration"))
    assert 300_000 * 2e-9 < cpu <= wall * 1.05 and cpu < results.value("task-clock", "all")


@pytest.mark.parametrize("length", [1, 2, 3, 6, 7, 8, 15, 16, 25])
def test_every_byte_of_a_name_is_read_at_every_call(optimised, length):
    usual = "x" * length
    others = [usual + "x", *(usual[:at] + "y" + usual[at + 1:] for at in range(length)), *([usual[1:]] * (length > 1))]
    steps = " ".join(f"copy {usual} repeat 4 {{ in COPY {{ }} }} copy {other} in COPY {{ }}" for other in others)
    results = stat(optimised, f"repeat 3000 {{ {steps} }}", metrics="calls")
    results.warns()
    assert {region: results.value("calls", region) for region in results.regions()} == \
        {usual: 12_000 * len(others), **dict.fromkeys(others, 3000)}


def test_calls_and_duration(hwtally):
    results = stat(hwtally, "in a { } in a { nap 20 } in a { } in a { nap 60 }", metrics="calls,duration")
    total, shortest, longest = (results.value("duration", "a", statistic) for statistic in (None, "min", "max"))
    assert results.value("calls", "a") == 4
    assert shortest < 0.02 and longest >= 0.06 and 0.08 <= total <= results.value("duration")
    assert 0.02 <= total - shortest - longest <= 2 * longest


def test_recursion_and_one_name_in_two_places(hwtally):
    results = stat(hwtally, "repeat 2 { in f { touch 100 in f { touch 200 guarded f { touch 400 } } } } "
                            "in g { in f { touch 50 } }")
    for region, whole, own in [("f", 1400, 200), ("f/f", 1200, 400), ("f/f/f", 800, 800), ("g/f", 50, 50)]:
        results.has_faults(whole, region)
        results.has_faults(own, region, "own")
    assert len(results.regions()) == 5


def test_formulas(hwtally):
    results = stat(hwtally, "repeat 4 { in a { store 0 30 store 1 10 in b { store 0 5 store 1 10 } } }",
                   "--define", f"ratio=`{watched(0)}` / `{watched(1)}`", "--define", f"each=`{watched(0)}` / calls",
                   metrics=f"{watched(0)}.per_second,duration")
    assert [results.value("ratio", *row) for row in [("a",), ("a", "own"), ("a/b",)]] == [1.75, 3, 0.5]
    assert [results.value("each", *row) for row in [("a",), ("a", "own"), ("a/b",)]] == [35, 30, 5]
    assert results.value(f"{watched(0)}.per_second", "a") == pytest.approx(140 / results.value("duration", "a"))


@pytest.mark.parametrize("words, options", [(4, []), (7, ["--replay"])])
def test_breakpoints(anyone, words, options):
    def stores(base):
        return " ".join(f"store {word} {base + word}" for word in range(words))

    results = stat(anyone, f"{stores(5)} in a {{ {stores(100)} in b {{ {stores(20)} }} }} "
                           f"thread {{ in a {{ {stores(700)} }} }} join",
                   *options, metrics=",".join([*map(watched, range(words)), "calls"]), per="thread,region")
    assert results.document["passes"] == (words + 3) // 4 and results.value("calls", "a") == 2
    for word in range(words):
        assert results.value(watched(word), "a", thread=0) == 120 + 2 * word
        assert results.value(watched(word), "a", thread=1) == 700 + word
        assert results.value(watched(word), "a/b") == 20 + word
        assert results.value(watched(word), OUTSIDE, status="partial") == 5 + word
        assert results.value(watched(word), status="partial") == 825 + 4 * word


def test_repeated_runs(hwtally):
    results = stat(hwtally, "in a { store 0 70 }", "-r", 3, metrics=f"{watched(0)},calls")
    assert (results.value(watched(0), "a"), results.value(watched(0), "a", "stddev")) == (70, 0)
    assert results.value("calls", "a") == 1


AROUND_A_TEAM = "parallel 4 { } in loop { parallel 4 { touch 2000 store 0 100 } }"


def test_a_region_around_an_openmp_team_counts_its_own_thread(anyone):
    results = stat(anyone, AROUND_A_TEAM, metrics=f"page-faults,{watched(0)}")
    results.has_faults(2000, "loop")
    assert results.value(watched(0), "loop") == 100 and results.value("page-faults", OUTSIDE) >= 6000


def test_process_scope_counts_the_team(anyone):
    results = stat(anyone, AROUND_A_TEAM, "--region-scope", "process", metrics=f"page-faults,{watched(0)}")
    results.has_faults(8000, "loop", slack=40)
    assert results.value(watched(0), "loop") == 400
    assert results.value("page-faults", "loop") + results.value("page-faults", OUTSIDE) == results.value("page-faults")


@pytest.mark.parametrize("scope", ["thread", "process"])
def test_a_region_inside_an_openmp_team_counts_all_once(anyone, scope):
    results = stat(anyone, "parallel 4 { in body { meet 4 store 0 100 meet 8 } }", "--region-scope", scope,
                   metrics=f"{watched(0)},calls")
    assert (results.value(watched(0), "body"), results.value("calls", "body")) == (400, 4)


def test_process_scope_sees_new_threads_and_no_children(anyone):
    results = stat(anyone, "in a { thread { touch 3000 } join child { touch 5000 } }", "--region-scope", "process",
                   metrics=FOUR_EVENTS)
    results.has_faults(3000, "a", slack=100)


def test_process_scope_has_no_own_count_for_children_that_overlap(hwtally):
    results = stat(hwtally, "thread { in a { in x { meet 2 meet 4 } } } "
                            "in a { in y { meet 2 store 0 100 meet 4 } } join",
                   "--region-scope", "process", metrics=watched(0))
    assert [results.value(watched(0), region) for region in ("a", "a/x", "a/y")] == [100] * 3
    assert results.value(watched(0), "a", "own", status="undefined") is None


@pytest.mark.parametrize("steps, outside", [
    ("in solve { parallel 4 { in kernel { meet 4 store 0 10 meet 8 } } }", None),
    ("in solve { store 0 40 } parallel 4 { in kernel { meet 4 store 0 10 meet 8 } } in solve { }", 1000),
])
def test_process_scope_never_takes_an_event_off_twice(hwtally, steps, outside):
    results = stat(hwtally, f"store 0 1000 {steps}", "--region-scope", "process", "-o", "run.hwt", metrics=watched(0))
    for rows in results, Results(hwtally.json("report", "run.hwt")):
        assert [rows.value(watched(0), region) for region in ("solve", "kernel")] == [40, 40]
        assert rows.value(watched(0), OUTSIDE, status="partial" if outside else "undefined") == outside


def test_a_thread_without_regions_has_no_hardware_count(hwtally):
    results = stat(hwtally, "thread { store 0 5 } join in a { store 0 1 }", metrics=watched(0), per="thread,region")
    assert results.value(watched(0), thread=1, status="not_counted") is None
    assert results.value(watched(0), status="partial") == 1


def test_2000_short_lived_threads_lose_none(anyone):
    results = stat(anyone, "repeat 100 { repeat 20 { thread { in task { touch 10 } } } join }", per="region")
    results.warns()
    assert results.value("calls", "task") == 2000
    results.has_faults(20_000, "task", slack=200)

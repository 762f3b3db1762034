"""With HWTALLY_METRICS a program measures itself."""
import csv
import io
import re

import pytest

from harness import ordinary_user, read_document, watched
from regions.marked import FOUR_EVENTS, OUTSIDE, Results, alone, run

STEPS = "touch 300 in solve { touch 1000 thread { in io { touch 500 } } join }"


@pytest.fixture(params=["root", "user"])
def program(request, optimised, stage, folder):
    return optimised if request.param == "root" else ordinary_user(stage, "optimised", folder)


def test_counts(program):
    results = alone(program, STEPS, metrics=f"{FOUR_EVENTS},calls", HWTALLY_PER="thread")
    results.warns()
    results.has_faults(1000, "solve", thread=0, slack=20)
    results.has_faults(500, "io", thread=1)
    assert results.value("page-faults", OUTSIDE) >= 300
    assert sum(results.value("page-faults", region) for region in ("solve", "io", OUTSIDE)) == \
        results.value("page-faults")
    assert results.document["command"][1:3] == ["touch", "300"]


def test_process_scope(program):
    results = alone(program, "in a { thread { store 0 40 } join }", watched(0), HWTALLY_REGION_SCOPE="process")
    assert results.value(watched(0), "a") == 40


def test_a_forked_child_is_in_its_parents_results(program):
    results = alone(program, "in a { store 0 1 } child { in a { store 0 20 } }", f"{watched(0)},calls")
    assert (results.value(watched(0), "a"), results.value("calls", "a")) == (21, 2)


def test_threads_that_run_on_at_exit(program):
    results = alone(program, "thread { in a { store 0 5 } store 0 2 meet 2 nap 60000 } meet 2", watched(0))
    assert (results.value(watched(0), "a"), results.value(watched(0), status="partial")) == (5, 7)


def test_a_plugin(program):
    results = alone(program, [str(program.programs / "marked_plugin.so"), *"in a { touch 700 }".split()],
                    program="loader")
    results.has_faults(700, "a")


def test_closed_descriptors_and_another_folder(program):
    other_run = f"child {{ exec env HWTALLY_OUTPUT=/dev/null {program.programs / 'marked'} }}"
    results = alone(program, f"in a {{ touch 100 }} close chdir / open 400 {other_run} in b {{ touch 200 }}")
    results.has_faults(100, "a")
    results.has_faults(200, "b", slack=30)
    total = results.row("page-faults")
    assert total["value"] is None and "closed" in total["reason"]


def test_the_table_goes_to_standard_error_unless_a_file_is_named(optimised):
    by_default = run(optimised, STEPS, HWTALLY_METRICS="page-faults")
    assert by_default.stdout == "" and re.search(r"solve .*1,0[012]\d", by_default.stderr)
    to_output = run(optimised, STEPS, HWTALLY_METRICS="page-faults", HWTALLY_OUTPUT="-")
    assert "solve" in to_output.stdout and to_output.stderr == ""
    run(optimised, STEPS, HWTALLY_METRICS="page-faults", HWTALLY_OUTPUT="out.txt")
    assert "solve" in (optimised.folder / "out.txt").read_text()


def test_csv_with_the_process_id(optimised):
    pid = run(optimised, "repeat 3 { in a { } }", under=["sh", "-c", 'echo $$; exec "$@"', "-"],
              HWTALLY_METRICS="calls", HWTALLY_OUTPUT="out.%p.csv").stdout.strip()
    row = next(csv.DictReader(io.StringIO((optimised.folder / f"out.{pid}.csv").read_text())))
    assert (row["metric"], row["value"], row["region"]) == ("calls", "3", "a")


def test_ranks_record_apart_and_merge(optimised):
    for rank in (0, 1):
        run(optimised, f"in a {{ store 0 {10 + rank} }}", HWTALLY_METRICS=watched(0), HWTALLY_OUTPUT="run.hwt",
            OMPI_COMM_WORLD_RANK=str(rank), OMPI_COMM_WORLD_SIZE="2")
    optimised.run("report", "run.0.hwt", "run.1.hwt", "-o", "merged.json")
    assert Results(read_document("stat", optimised.folder / "merged.json")).value(watched(0), "a") == 21


def test_a_recording_is_not_replaced(optimised):
    run(optimised, "in a { }", HWTALLY_METRICS="calls", HWTALLY_OUTPUT="run.hwt")
    first = (optimised.folder / "run.hwt").read_bytes()
    message = run(optimised, "in b { }", HWTALLY_METRICS="calls", HWTALLY_OUTPUT="run.hwt").stderr
    assert "run.hwt" in message and "--force" not in message and (optimised.folder / "run.hwt").read_bytes() == first


@pytest.mark.parametrize("variable, value, hint", [
    ("HWTALLY_METRICS", "page-fautls", "page-faults"), ("HWTALLY_PER", "thraed", "thread"),
    ("HWTALLY_REGION_SCOPE", "team", "thread or process"), ("HWTALLY_OUTPUT", "out.%z", "%p"),
    ("HWTALLY_OUTPUT", "out.xpuinfo", ".json")])
def test_a_bad_value_is_named_and_the_program_runs_on(optimised, variable, value, hint):
    result = run(optimised, "in a { say } exit 7", status=7, **{"HWTALLY_METRICS": "calls", variable: value})
    cause, remedy = result.stderr.splitlines()
    assert result.stdout == "here\n" and value in cause and hint in remedy and "runs on" in remedy


@pytest.mark.parametrize("path", ["missing/out.json", "/dev/full"])
def test_results_that_cannot_be_written_are_shown(optimised, path):
    message = run(optimised, STEPS, HWTALLY_METRICS="page-faults", HWTALLY_OUTPUT=path).stderr
    assert path in message and "solve" in message

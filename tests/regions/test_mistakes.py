"""The program runs on, the other regions stay exact, and the report says what happened."""
import csv
import random
import struct
import sys

import pytest

from harness import watched
from regions.marked import OUTSIDE, Results, command, stat

WORD = watched(0)


def beside_good_regions(hwtally, steps, *warnings):
    results = stat(hwtally, f"in good {{ store 0 11 touch 100 }} {steps} in good {{ store 0 22 touch 200 }}",
                   metrics=f"{WORD},page-faults,calls")
    results.warns(*warnings)
    assert (results.value(WORD, "good"), results.value("calls", "good")) == (33, 2)
    results.has_faults(300, "good")
    return results


def test_an_end_with_no_begin(hwtally):
    results = beside_good_regions(hwtally, "end never in a { end never store 0 5 }", "(2 times, first 'never')")
    assert results.regions() == {"good", "a"} and results.value(WORD, "a") == 5


@pytest.mark.parametrize("times", [1, 1000])
def test_a_wrong_name(hwtally, times):
    results = beside_good_regions(hwtally, f"in outer {{ repeat {times} {{ begin solve store 0 3 end slove }} }}",
                                  "'slove'", "left open")
    assert results.regions() == {"good", "outer", "outer/solve"} and results.value(WORD, "outer") == 3 * times
    assert results.value("calls", "outer/solve", status="partial") == times


def test_a_mistake_in_a_hot_loop(hwtally):
    results = beside_good_regions(hwtally, "repeat 30000 { in a { end b begin NULL } }",
                                  "(30000 times, first 'b')", "was ignored (30000 times)")
    assert results.value("calls", "a") == 30_000


def test_a_wrong_name_in_the_buffer_that_held_the_right_one(hwtally):
    beside_good_regions(hwtally, "repeat 30000 { copy a begin COPY copy b end COPY copy a end COPY }",
                        "(30000 times, first 'b')")


def test_a_region_left_open_ends_with_the_one_around_it_or_its_thread(hwtally):
    results = beside_good_regions(hwtally, "in a { begin b store 0 4 } thread { begin c store 0 6 } join",
                                  "left open (2 times")
    assert [results.value(WORD, region, status="partial") for region in ("a/b", "c")] == [4, 6]
    assert results.value(WORD, "a") == 4


def test_a_region_left_open_at_exit(hwtally):
    results = stat(hwtally, "begin a touch 100")
    results.warns("left open (once: 'a')")
    results.has_faults(100, "a", status="partial", slack=30)


def test_an_end_on_another_thread(hwtally):
    results = beside_good_regions(hwtally, "in a { thread { end a } join store 0 8 }", "on the thread that began it")
    assert (results.value(WORD, "a"), results.value("calls", "a")) == (8, 1)


@pytest.mark.parametrize("name", ["NULL", "''"])
def test_no_name(hwtally, name):
    results = beside_good_regions(hwtally, f"in a {{ in {name} {{ store 0 2 }} guarded '' {{ }} }} end {name}",
                                  "NULL or empty name, and was ignored (4 times)")
    assert results.regions() == {"good", "a"} and results.value(WORD, "a", "own") == 2


def test_long_names_stay_apart_and_stay_text(hwtally):
    longest, long = "x" * 1024, "é" * 30_000
    results = beside_good_regions(hwtally, f"in {longest} {{ }} repeat 2 {{ in {long}1 {{ store 0 1 }} }} "
                                           f"in {long}2 {{ store 0 5 }}", "limit of 1,024 bytes")
    shortened = results.regions() - {"good", longest}
    assert sorted(results.value(WORD, name) for name in shortened) == [2, 5] and longest in results.regions()
    assert all(name.startswith("é" * 500) and len(name.encode()) <= 1024 for name in shortened)


def test_names_that_look_like_paths_stay_apart(hwtally):
    names = ["a/b", "a\\/b", "a\\", OUTSIDE, "\\" + OUTSIDE, 'q"\n,\x1b[0m']
    steps = ["in", "a", "{", "in", "b", "{", "}", "}", "in", "a\\", "{", "in", "b", "{", "}", "}"]
    for number, name in enumerate(names):
        steps += ["in", name, "{", "store", "0", str(10 + number), "}"]
    results = stat(hwtally, steps, metrics=WORD)
    assert sorted(results.value(WORD, region) for region in results.regions()) == [0, 0, 0, *range(10, 16)]
    assert results.value(WORD, "a\\/b") == 10 and results.value(WORD, OUTSIDE, status="partial") == 0


@pytest.mark.parametrize("steps", ["repeat 300 { begin r } store 0 9 repeat 300 { end r }",
                                   "guarded r { " * 300 + "store 0 9" + " }" * 300], ids=["names", "tokens"])
def test_past_256_deep(hwtally, steps):
    results = stat(hwtally, f"{steps} in good {{ store 0 4 }}", metrics=f"{WORD},calls")
    results.warns("limit of 256, and counts as part of the one around it (44 times")
    assert len(results.regions()) == 257 and results.value(WORD, "/".join("r" * 256), "own") == 9
    assert (results.value(WORD, "good"), results.value("calls", "r")) == (4, 1)


def test_past_65536_paths(optimised):
    optimised.run("stat", "-e", "calls", "--per", "region", "-o", "out.csv", "-o", "out.txt", "--",
                  *command(optimised, "in good { } numbered 65540 in good { }"))
    with open(optimised.folder / "out.csv") as file:
        calls = {row["region"]: row["value"] for row in csv.DictReader(file) if row["metric"] == "calls"}
    assert calls == {"good": "2", **{str(number): "1" for number in range(65535)}}
    assert "(5 times, first '65535')" in " ".join((optimised.folder / "out.txt").read_text().split())


# ---- Tables that are not as the library left them ----

EDIT = """
import glob, os, struct, subprocess, sys
edits = [struct.unpack("iQ", bytes.fromhex(word)) for word in sys.argv[1].split()]
subprocess.run(sys.argv[2:], check=True)
[table] = glob.glob(os.environ["HWTALLY_RUN_DIR"] + "/live.*")
original = open(table, "rb").read()
used = struct.unpack_from("I", original, 24)[0]
for number, (offset, value) in enumerate(edits):
    offset = offset % used // 4 * 4
    with open(f"{table}.{number}", "wb") as file:
        file.write(original[:offset] + struct.pack("I", value) + original[offset + 4:])
"""


def with_edited_copies(hwtally, edits, *options):
    """Beside the program's table, a copy for each (offset, 32-bit value)."""
    words = " ".join(struct.pack("iQ", *edit).hex() for edit in edits)
    return Results(hwtally.json("stat", "-e", f"page-faults,task-clock,calls,duration,{WORD}", *options,
                                "--per", "thread,region", "-o", "out.txt", "--", sys.executable, "-c", EDIT, words,
                                *command(hwtally, "in a { in b { touch 10 } in c { } } in d { end e }")))


@pytest.mark.parametrize("edit, warning", [((8, 2), "newer than this command"), ((0, 7), "wrote over"),
                                           ((12, 9), "wrote over"), ((24, 1 << 30), "wrote over")])
def test_a_table_that_cannot_be_read_is_reported(hwtally, edit, warning):
    results = with_edited_copies(hwtally, [edit])
    results.warns(warning, "an end matched no region")
    assert results.value("calls", "a/b", status="partial") == 1


@pytest.mark.parametrize("scope", ["thread", "process"])
def test_tables_that_were_written_over(hwtally, scope):
    generator = random.Random(4)
    edits = [(offset, value) for offset in range(0, 2800, 4)
             for value in (0, 0xffffffff, generator.randrange(3000) // 8 * 8, generator.getrandbits(32))]
    results = with_edited_copies(hwtally, edits, "--region-scope", scope, "-o", "out.hwt")
    assert {"a", "a/b", "a/c", "d"} <= results.regions() and any("are missing" in text for text in results.warnings)
    hwtally.run("report", "out.hwt")

"""The scope guard, the Fortran module, and the example that uses the guard."""
import subprocess
from pathlib import Path

import pytest

from building import build_program, by_region
from harness import BUILDS, ROOT, read_document

HERE = Path(__file__).parent
STRICT = ["-O1", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
MODULE = ROOT / "include" / "hwtally.f90"
CALLS_IN_C = {"function": 3, "function/loop": 4, "kept": 1, "kept/one": 1, "kept/one/two": 1}
CALLS_IN_CPP = {**CALLS_IN_C, "t" * 20: 1, "t" * 20 + "/thrower": 1, "handler": 1}


@pytest.mark.parametrize("compiler, standard", [
    *((compiler, f"c{year}") for compiler in ("gcc", "clang") for year in (99, 11)),
    *((compiler, f"c++{year}") for compiler in ("g++", "clang++") for year in (11, 14, 17, 20))])
def test_a_guard_ends_its_region_however_the_block_is_left(optimised, compiler, standard):
    is_cpp = "++" in compiler
    program = build_program(optimised, f"guarded-{compiler}-{standard}", compiler, f"-std={standard}", *STRICT,
                            "-xc++" if is_cpp else "-xc", HERE / "guarded.c")
    document = optimised.json("stat", "--per", "region", "-e", "page-faults", "--", program)
    assert by_region(document, "calls") == (CALLS_IN_CPP if is_cpp else CALLS_IN_C)
    assert not document.get("warnings")
    assert subprocess.run([program], capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize("body, complaint", [
    ('hwtally_region_guard("gone");', "nodiscard"), ('hwtally_region_guard a("a"), b(a);', "deleted")])
def test_a_guard_cannot_be_dropped_or_copied(body, complaint):
    result = subprocess.run(["g++", "-std=c++20", "-Werror", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc++", "-"],
                            input=f"#include <hwtally.h>\nvoid f() {{ {body} }}", capture_output=True, text=True)
    assert result.returncode and complaint in result.stderr


def test_fortran_under_openmp(hwtally):
    program = build_program(hwtally, "marked", "gfortran", "-std=f2003", "-Wall", "-Wextra", "-Werror", "-fcheck=all",
                            "-fopenmp", MODULE, HERE / "marked.f90")
    printed = hwtally.run("stat", "--per", "thread,region", "-e", "page-faults", "-o", "run.json", "--", program).stdout
    document = read_document("stat", hwtally.folder / "run.json")
    assert printed.split() == ["1", "1", "0"]
    assert {row["scope"]["thread_label"]: row["value"] for row in document["values"]
            if row["metric"] == "calls" and row["scope"].get("region") == "outer/inner" and "thread" in row["scope"]
            } == {"omp-thread#0": 1000, "omp-thread#1": 2000, "omp-thread#2": 3000}
    calls = by_region(document, "calls")
    assert (calls.pop("outer"), calls.pop("outer/inner"), list(calls.values())) == (3, 6000, [1])
    no_name, long_name = document["warnings"]
    assert "empty name" in no_name and "shortened" in long_name


def test_the_fortran_module_allocates_nothing(folder):
    subprocess.run(["gfortran", "-c", MODULE], cwd=folder, check=True)
    needed = subprocess.run(["nm", "-u", "hwtally.o"], cwd=folder, capture_output=True, text=True, check=True).stdout
    assert "hwtally_region_begin_sized" in needed and "alloc" not in needed and "_gfortran_string_trim" not in needed


def test_the_example(optimised):
    document = optimised.json("stat", "--per", "thread,region", "--", BUILDS["optimised"] / "examples" / "regions")
    assert by_region(document, "calls") == {"fill": 4, "fill/wait": 4, **{
        phase + part: 40 for phase in ("blocks", "in turn") for part in ("", "/rows", "/wait")}}
    first, last = (by_region(document, "task-clock", thread=thread)["blocks/rows"] for thread in (1, 4))
    assert last > 2 * first

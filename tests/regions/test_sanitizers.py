"""The side of regions that runs inside a program, under ThreadSanitizer and AddressSanitizer."""
import json

import pytest

from harness import SANITIZER_STATUS, watched
from regions.marked import FOUR_EVENTS, Results, run

TSAN = {"TSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1:report_thread_leaks=0:atexit_sleep_ms=50"}
FIXED_ADDRESSES = ["setarch", "-R"]  # older sanitizers cannot cope with how widely newer kernels scatter mappings
# Two threads still grow their tables, and start others, while the process exits.
STORM = """
    repeat 4 { thread { label worker-thread#1 repeat 300 { in a { guarded b { } } } in c { sleep 3 numbered 600 }
                        end stray begin open } }
    in main { join } child { in a { } }
    thread { meet 3 numbered 3000 repeat 1000000000 { in late { } } }
    thread { meet 3 repeat 1000000 { thread { in brief { } } join } } meet 3 nap 5"""


@pytest.fixture(params=["thread", "address"])
def program(request, optimised, stage):
    return optimised.programs / "marked_tsan" if request.param == "thread" else stage / "sanitized/bin/marked_sanitized"


def check(folder):
    results = Results(json.loads((folder / "o.json").read_text()))  # too many rows for the schema's validator
    assert [results.row("calls", region)["value"] for region in ("a/b", "c/599", "open")] == [1200, 4, 4]


@pytest.mark.parametrize("scope", ["thread", "process"])
@pytest.mark.parametrize("metrics", [FOUR_EVENTS, "page-faults," + watched(0)], ids=["software", "breakpoint"])
def test_under_the_command(optimised, program, scope, metrics):
    optimised.run("stat", "-e", f"{metrics},calls", "--per", "region", "--region-scope", scope, "-o", "o.json",
                  "--", *FIXED_ADDRESSES, program, *STORM.split(), env=TSAN)
    check(optimised.folder)


@pytest.mark.parametrize("scope", ["thread", "process"])
def test_alone(optimised, program, scope):
    run(optimised, STORM, program=program, under=FIXED_ADDRESSES, HWTALLY_METRICS=f"{FOUR_EVENTS},calls,{watched(0)}",
        HWTALLY_OUTPUT="o.json", HWTALLY_REGION_SCOPE=scope, **TSAN)
    check(optimised.folder)

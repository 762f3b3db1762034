"""What programs do to themselves, and the places that they run in."""
import os
import shutil
import signal
import subprocess

import pytest

from harness import watched
from regions.marked import FOUR_EVENTS, OUTSIDE, command, is_whole, run, stat

AFTER_FORK = 60  # faults on the pages that parent and child share


def test_nothing_happens_when_nothing_is_measuring(optimised):
    result = run(optimised, "in a { end b begin NULL guarded c { } }", under=["strace", "-f", "-o", "calls"])
    calls = (optimised.folder / "calls").read_text()
    assert result.stdout + result.stderr == "" and "perf_event_open" not in calls and "/dev/shm" not in calls


def test_a_program_without_regions(hwtally):
    results = stat(hwtally, "touch 100")
    results.warns("marked no region")
    assert results.value("page-faults") > 100 and results.row("calls")["status"] == "not_counted"


def test_fork(anyone):
    results = stat(anyone, "in a { touch 1000 } child { in a { touch 2000 } in b { touch 300 } } in a { touch 4000 }",
                   per="process,region")
    results.warns()
    results.has_faults(5000, "a", process=0, slack=AFTER_FORK)
    results.has_faults(2000, "a", process=1, slack=AFTER_FORK)
    assert [results.value("calls", region) for region in "ab"] == [3, 1]


@pytest.mark.parametrize("scope", ["thread", "process"])
@pytest.mark.parametrize("step", ["in", "guarded"])
def test_fork_inside_a_region(anyone, scope, step):
    results = stat(anyone, f"{step} a {{ store 0 10 fork store 0 20 in b {{ store 0 40 }} }}", "--region-scope", scope,
                   metrics=f"{watched(0)},calls")
    results.warns()
    assert {region: results.value(watched(0), region) for region in results.regions()} == {"a": 70, "a/b": 40, "b": 40}


def test_exec(anyone):
    again = command(anyone, "in a { touch 2000 }")
    results = stat(anyone, [*"in a { touch 1000 } exec".split(), *again], per="thread,region")
    results.warns()
    results.has_faults(3000, "a", thread=0, slack=12)
    assert results.value("calls", "a") == 2


def test_a_plugin_that_is_unloaded_before_its_thread_ends(anyone):
    results = stat(anyone, [str(anyone.programs / "marked_plugin.so"), *"in a { touch 1000 }".split()],
                   program="loader")
    results.warns()
    results.has_faults(1000, "a")


@pytest.mark.parametrize("ending, status", [("raise 11", 128 + signal.SIGSEGV), ("raise 9", 137), ("_exit 3", 3)])
def test_what_ended_outlives_the_process(anyone, ending, status):
    results = stat(anyone, f"repeat 3 {{ in done {{ touch 500 store 0 7 }} }} in open {{ in inner {{ touch 200 }} "
                           f"{ending} }}", metrics=f"page-faults,calls,{watched(0)}", status=status,
                   before=["prlimit", "--core=0"])
    results.warns("ended inside the region 'open'")
    results.has_faults(1500, "done")
    results.has_faults(200, "open/inner")
    results.has_faults(200, "open", status="partial")
    assert (results.value(watched(0), "done"), results.value(watched(0), status="partial")) == (21, 21)


@pytest.mark.parametrize("scope", ["thread", "process"])
def test_a_cancelled_thread_stops_no_other(hwtally, scope):
    results = stat(hwtally, "thread { meet 2 repeat 3000 { in a { store 0 1 } } nap 60000 } meet 2 nap 5 cancel join "
                            "in b { store 0 9 }", "--region-scope", scope, metrics=f"{watched(0)},calls")
    assert results.value(watched(0), "b") == 9


def test_closed_descriptors_are_opened_again_and_their_numbers_left_alone(anyone):
    def work(n):
        return f"touch {n}00 store 0 {n} sleep 1"

    results = stat(anyone, f"in before {{ {work(1)} }} in across {{ close open 400 in after {{ {work(2)} }} }} "
                           f"thread {{ in other {{ {work(3)} }} close open 400 }} join in last {{ {work(4)} }} ",
                   metrics=f"{FOUR_EVENTS},{watched(0)}")
    results.warns("closed the descriptors")
    for region, n in [("before", 1), ("across/after", 2), ("other", 3), ("last", 4)]:
        results.has_faults(100 * n, region)
        assert results.value(watched(0), region) == n
    assert results.row(watched(0), "across")["status"] == "partial"


@pytest.mark.parametrize("scope", ["thread", "process"])
def test_files_that_took_the_numbers_of_counters_are_not_touched(anyone, scope):
    stat(anyone, "thread { in a { } close open 400 in a { sleep 2 } } join in b { sleep 2 } unread",
         "--region-scope", scope, metrics=FOUR_EVENTS)


def test_a_thread_never_reads_the_counters_that_took_its_numbers(hwtally):
    results = stat(hwtally, "in a { close thread { in b { store 0 500 } meet 2 meet 4 } meet 2 store 0 1 } meet 4 join",
                   metrics=watched(0))
    assert results.value(watched(0), "b") == 500 and results.value(watched(0), "a", status="partial") <= 1


def test_closed_descriptors_in_process_scope(hwtally):
    results = stat(hwtally, "thread { in a { } } join in a { close touch 100 }", "--region-scope", "process")
    row = results.row("page-faults", "a")
    assert row["value"] is None and "closed" in row["reason"] and results.value("calls", "a") == 2


CROWD = "repeat 60 { thread { in a { touch 100 meet 61 } } } meet 61 open 100 join"


def test_threads_leave_the_program_half_of_its_descriptors(anyone):
    results = stat(anyone, CROWD, metrics=f"{FOUR_EVENTS},calls", per="thread,region",
                   before=["prlimit", "--nofile=256"])
    rows = results.select("page-faults", "a", thread=...)
    counted = [row for row in rows if is_whole(row)]
    assert results.value("calls", "a") == len(rows) == 60 and len(counted) >= 15
    assert all(100 <= row["value"] < 110 for row in counted)
    assert all(row["value"] is None and "ulimit -n" in row["reason"] for row in rows if row not in counted)
    assert results.row("page-faults", "a")["status"] == "partial"


def test_threads_use_the_descriptors_above_the_programs_soft_limit(anyone):
    results = stat(anyone, CROWD, metrics=f"{FOUR_EVENTS},calls", per="thread,region",
                   before=["prlimit", "--nofile=256:4096"])
    rows = results.select("page-faults", "a", thread=...)
    assert len(rows) == 60 and all(is_whole(row) and 100 <= row["value"] < 110 for row in rows)


def test_a_thread_with_no_descriptor_left_is_reported(hwtally):
    results = stat(hwtally, "in a { } close open 61 thread { in a { } } join", metrics="calls",
                   before=["prlimit", "--nofile=64"])
    results.warns("the regions of 1 thread are missing")
    assert results.value("calls", "a", status="partial") == 1


def test_threads_beyond_lockable_memory(as_user):
    results = stat(as_user, "repeat 150 { thread { in a { touch 100 sleep 1 meet 150 } } } join",
                   metrics=f"{FOUR_EVENTS},calls", per="thread,region", before=["prlimit", "--memlock=0"])
    assert results.value("calls", "a") == 150
    for metric, least in [("page-faults", 100), ("context-switches", 1), ("cpu-migrations", 0)]:
        for row in results.select(metric, "a", thread=...):
            assert row["value"] >= least if is_whole(row) else "ulimit -l" in row["reason"], row


@pytest.mark.parametrize("whole_command", [True, False])
def test_without_perf_events(anyone, whole_command):
    filtered = [anyone.programs / "filtered", "EPERM"]
    results = stat(anyone, "repeat 2 { in a { touch 500 nap 10 } }", metrics=f"{FOUR_EVENTS},calls,duration",
                   **{"under" if whole_command else "before": filtered})
    assert results.value("calls", "a") == 2 and results.value("duration", "a") >= 0.02
    results.has_faults(1000, "a")


def in_small_shm(size):
    """A command to run under, with a /dev/shm of its own. What is left there is then listed in the file `left`."""
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    return ["unshare", "-m", "sh", "-c",
            f'mount -t tmpfs -o size={size} tmpfs /dev/shm && "$@"; status=$?; ls -A /dev/shm >left; exit $status', "-"]


def test_dev_shm_fills_up_with_paths(as_root):
    results = stat(as_root, "in a { touch 100 } numbered 3000 in a { touch 100 }", under=in_small_shm("64k"))
    results.warns("no room for a new region")
    results.has_faults(200, "a")
    assert 50 < len(results.regions()) < 3000 and (as_root.folder / "left").read_text() == ""


def test_dev_shm_fills_up_with_threads(as_root):
    results = stat(as_root, "repeat 30 { thread { in a { meet 30 } } } join", under=in_small_shm("64k"))
    calls = results.value("calls", "a", status="partial")
    results.warns(f"the regions of {30 - calls} threads are missing")
    assert results.row("page-faults", OUTSIDE)["status"] == "partial"


def test_a_dev_shm_that_is_full_from_the_start_is_passed_over(as_root):
    fill = ["sh", "-c", 'head -c 8192 /dev/zero >/dev/shm/full; exec "$@"', "-"]
    results = stat(as_root, "in a { touch 100 }", under=[*in_small_shm("8k"), *fill])
    results.warns()
    assert results.value("calls", "a") == 1 and (as_root.folder / "left").read_text() == "full\n"


@pytest.mark.parametrize("steps, status", [("thread { in a { } } join child { in a { } }", 0),
                                           ("in a { raise 9 }", 137)])
def test_nothing_is_left_behind(as_root, steps, status):
    stat(as_root, steps, under=in_small_shm("4m"), status=status)
    assert (as_root.folder / "left").read_text() == ""


def test_the_next_run_clears_what_a_killed_one_left(as_root):
    killed_first = ["sh", "-c", 'HWTALLY_METRICS=calls "$0" in a { raise 9 }; ls /dev/shm/* >before; exec "$@"',
                    as_root.programs / "marked"]
    stat(as_root, "in a { }", under=[*in_small_shm("4m"), *killed_first])
    assert "live." in (as_root.folder / "before").read_text() and (as_root.folder / "left").read_text() == ""


def test_a_limit_on_file_size_kills_nothing(hwtally):
    results = stat(hwtally, "label io-thread#1 in a { }", before=["prlimit", "--fsize=0"])
    results.warns("the regions of 1 thread are missing")


@pytest.mark.skipif(not shutil.which("localedef") or not os.path.exists("/usr/share/i18n/locales/de_DE"),
                    reason="needs the sources of locales")
def test_a_decimal_comma_stays_out_of_the_results(optimised):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", optimised.folder / "de"], check=True)
    run(optimised, "locale in a { nap 20 }", HWTALLY_METRICS="duration", HWTALLY_OUTPUT="out.csv",
        LOCPATH=str(optimised.folder), LC_ALL="de")
    assert 0.02 <= float((optimised.folder / "out.csv").read_text().splitlines()[1].split(",")[1]) < 100

"""`report` gives what `stat` gave, and more from the same counts."""
import pytest

from harness import read_document, totals, watched

A, B = watched(0), watched(1)
FIVE = ",".join(watched(word) for word in range(5))
CATALOG = f"hwtally: 1\nmetrics:\n  - name: twice\n    formula: 2 * `{A}`\n"


def measure(hwtally, *options, command=None, **more):
    hwtally.run("stat", "-o", "run.hwt", "-o", "stat.json", *options, "--",
                *(command or [hwtally.programs / "ranked", 300, 50, 0]), **more)
    return read_document("stat", hwtally.folder / "stat.json")


def report(hwtally, *options):
    hwtally.run("report", "run.hwt", "-o", "report.json", *options)
    return read_document("stat", hwtally.folder / "report.json")


def numbers(document):
    return {metric: row["value"] for metric, row in totals(document).items()}


@pytest.mark.parametrize("options", [
    "", "-r 3", "--per process,thread,region -r 2", "--region-scope process", "--per host,rank", "-I 10",
    f"-e {FIVE}", f"-e {FIVE} --replay", f"-e {FIVE} --replay --per region -r 2", "-e @cache,@topdown,*-faults",
    "-e cs,faults,migrations,page-faults:u,page-faults.per_second", "-e cs --define rate=page-faults/task-clock",
    "-e /perf{thread#*}/page-faults,page-faults.max,/perf{locality#3/total}/cs"])
def test_it_gives_what_stat_gave(as_user, options):
    assert measure(as_user, *options.split()) == report(as_user)


@pytest.mark.parametrize("options", ["", "--per cpu", "--per cpu -r 2", "--per cpu -I 10", "-e /perf{cpu#*}/cs",
                                     "--per cpu -e cs,@cache,@topdown,@default"])
def test_the_same_for_all_cpus(as_root, options):
    assert measure(as_root, "-a", *options.split()) == report(as_root)


def test_the_same_for_runs_that_fail(hwtally):
    measured = measure(hwtally, "-r", "2", command=["sh", "-c", "! test -e ran && touch ran"], status=1)
    assert measured == report(hwtally) and "different exit statuses" in measured["warnings"][0]


@pytest.mark.parametrize("extension", ["txt", "csv", "jsonl"])
def test_the_same_in_every_format(hwtally, extension):
    measure(hwtally, "--per", "thread,region", "-o", f"stat.{extension}")
    hwtally.run("report", "run.hwt", "-o", f"report.{extension}")
    assert (hwtally.folder / f"report.{extension}").read_text() == (hwtally.folder / f"stat.{extension}").read_text()


def test_definitions_travel_with_the_recording(hwtally):
    catalog = hwtally.folder / "own.yaml"
    catalog.write_text(CATALOG)
    measured = measure(hwtally, "--catalog", catalog, "-e", "twice")
    catalog.unlink()
    assert measured == report(hwtally)
    assert numbers(report(hwtally, "-e", f"twice,{A}", "--define", "more=twice+twice")) == {
        "twice": 1200, A: 600, "more": 2400}
    assert numbers(report(hwtally, "--define", f"twice=3*`{A}`")) == {"twice": 1800}


def test_new_formulas_and_other_names(hwtally):
    faults = numbers(measure(hwtally, "-e", f"{A},{B},faults"))["faults"]
    (hwtally.folder / "own.yaml").write_text(CATALOG)
    document = report(hwtally, "--catalog", "own.yaml", "-e", "twice,page-faults", "--define", f"ratio=`{A}`/`{B}`")
    assert numbers(document) == {"twice": 1200, "page-faults": faults, "ratio": 12}


def test_it_says_what_was_not_recorded(hwtally):
    measure(hwtally, "-e", A)
    for row in report(hwtally, "-e", "task-clock", "--define", f"x=`{A}`/page-faults")["values"]:
        assert (row["value"], row["status"]) == (None, "not_counted") and "does not hold" in row["reason"]
    assert "no metric named 'page-fautls'" in hwtally.fails("report", "run.hwt", "-e", "page-fautls", status=2)
    for key in ("thread", "region", "cpu"):
        assert f"run.hwt was not measured by {key}" in hwtally.fails("report", "run.hwt", "--per", key, status=2)


def test_a_recording_is_replaced_only_by_force_and_by_a_run(anyone):
    measure(anyone, "-e", A)
    path = anyone.folder / "run.hwt"
    before = path.read_bytes()
    assert "--force" in anyone.fails("stat", "-o", path, "--", "touch", "ran", status=125)
    anyone.fails("stat", "--force", "-o", path, "--", "./missing", status=127)
    anyone.fails("stat", "--force", "-o", path, "--", "./stat.json", status=126)
    anyone.fails("stat", "--force", "-o", path, "-e", "typo", "--", "true", status=125)
    anyone.fails("report", path, "-o", path, status=2)
    anyone.fails("report", path, "-o", path, "--format", "csv", status=2)
    assert path.read_bytes() == before and not (anyone.folder / "ran").exists()
    measure(anyone, "--force", "-e", B)
    assert numbers(report(anyone)) == {B: 50}


def test_no_recording(hwtally):
    assert "no recording" in hwtally.fails("report", status=2)
    assert "missing.hwt" in hwtally.fails("report", "missing.hwt", "other.hwt", status=2)

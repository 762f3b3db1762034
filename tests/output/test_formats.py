"""The same results in every format, and users' text as text."""
import csv
import json
import os
import re
import socket
import subprocess

import pytest

from harness import VALIDATORS, read_document, watched
from output.reading import shape

WORD = watched(0)
COUNTED = ["-e", f"{WORD},cs:u,task-clock", "--define", f"third=`{WORD}` / 3"]


def test_every_format_holds_the_same_values(hwtally):
    hwtally.run("stat", *COUNTED, "-o", "r.json", "-o", "r.jsonl", "-o", "r.CSV", "-o", "r.txt",
                hwtally.workload, "store", 0, 12346)
    values = read_document("stat", hwtally.folder / "r.json")["values"]
    lines = [json.loads(line) for line in (hwtally.folder / "r.jsonl").read_text().splitlines()]
    for line in lines:
        VALIDATORS["value"].validate(line)
    assert lines == values
    header, *rows = csv.reader((hwtally.folder / "r.CSV").open())
    assert header == ["metric", "value", "unit", "status", "reason"]
    assert rows[0] == [WORD, "12346", "events", "ok", ""]
    assert rows[1] == ["cs:u", "", "events", "unsupported", values[1]["reason"]]
    assert float(rows[3][1]) == pytest.approx(12346 / 3, rel=1e-14)
    table = (hwtally.folder / "r.txt").read_text()
    assert re.search(r":w:u +12,346 ", table) and re.search(r"third +4,115\n", table)
    assert re.search(r"task-clock +[\d.]+ (ms|us)\n", table) and "not measured: cs:u" in table


def test_results_go_to_standard_error_unless_asked(hwtally):
    result = hwtally.run("stat", "echo", "mine")
    assert result.stdout == "mine\n" and "page-faults" in result.stderr and "\033" not in result.stderr
    result = hwtally.run("stat", "--format", "json", "-o", "-", "true")
    assert json.loads(result.stdout)["command"] == ["true"] and result.stderr == ""


def test_an_output_is_replaced_whole(hwtally):
    (hwtally.folder / "document.json").write_text("x" * 100000)
    assert "duration" in hwtally.stat("true")


def test_placeholders_in_the_path(hwtally):
    launcher = {"PMI_RANK": "3", "SLURM_JOB_ID": "77"}
    with hwtally.start("stat", "-o", "%h.%j.%r.%p.%%.csv", "true", env=launcher) as process:
        process.communicate()
    assert os.listdir(hwtally.folder) == [f"{socket.gethostname()}.77.3.{process.pid}.%.csv"]


def test_one_cause_is_explained_once(hwtally):
    table = hwtally.run("stat", "-e", "duration,cs:u,migrations:u,cs:u.per_second", "true").stderr
    assert table.count("always read 0") == 1
    assert "not measured: cs:u, migrations:u, cs:u.per_second" in table


@pytest.mark.parametrize("options", [[], ["-r", "3"]])
def test_x_gives_the_columns_of_perf(anyone, options):
    arguments = ["stat", "-x", ";", *options, "-e", "task-clock,page-faults", "--", anyone.workload, "touch", "3000"]
    theirs = subprocess.run(["perf", *arguments], capture_output=True, text=True, check=True,
                            **anyone.popen_arguments()).stderr.replace("task-clock:u", "task-clock").splitlines()
    ours = anyone.run(*arguments).stderr.splitlines()
    assert [shape(line, ";") for line in ours] == [shape(line, ";") for line in theirs]
    assert abs(int(ours[1].split(";")[0]) - int(theirs[1].split(";")[0])) < 20


def test_x_per_cpu_gives_the_columns_of_perf(as_root):
    arguments = ["stat", "-x,", "-a", "-A", "-e", "cs", "true"]
    theirs = subprocess.run(["perf", *arguments], capture_output=True, text=True, check=True)
    ours = as_root.run(*arguments)
    assert [shape(line, ",") for line in ours.stderr.splitlines()] == [
        shape(line, ",") for line in theirs.stderr.splitlines()]


def test_what_no_cpu_can_count_keeps_its_columns_and_has_one_note(as_root):
    lines = as_root.run("stat", "-x,", "-a", "-A", "-e", "cs:u", "true").stderr.splitlines()
    assert len(lines) == os.sysconf("SC_NPROCESSORS_ONLN") and lines[0].startswith("CPU0,<not supported>,,cs:u,")
    table = as_root.run("stat", "-a", "-A", "-e", "cs:u", "true").stderr
    assert "cpu 0" not in table and "not measured: cs:u\n" in table


def test_a_difference_is_not_listed_as_unsigned(hwtally):
    listed = hwtally.list("--define", "less=cs - faults", "--define", "more=cs + faults")
    assert [metric["data_type"] for metric in listed.values()] == ["double", "uint64"]


def test_x_keeps_milliseconds_however_the_clock_is_spelt(hwtally):
    lines = hwtally.run("stat", "-x,", "-e", "TASK-CLOCK,cpu-clock,task-clock.per_second", "true").stderr.splitlines()
    assert [line.split(",")[1] for line in lines] == ["msec", "msec", ""]


def test_x_marks_what_has_no_number_as_perf_does(hwtally):
    words = ",".join(watched(i) for i in range(5))
    lines = hwtally.run("stat", "-x", "\\t", "-e", f"cs:u,{words}", "true").stderr.splitlines()
    assert lines[0] == "<not supported>\t\tcs:u\t0\t100.00\t\t"
    assert lines[-1] == f"<not counted>\t\t{watched(4)}\t0\t0.00\t\t"


def test_a_commands_text_stays_text(hwtally):
    nasty = b'a"b\\c\n\x1b[2J\xff\xc2\x9b\xc3\xa9'
    hwtally.run("stat", "-o", "r.json", "-o", "r.txt", "true", nasty)
    assert read_document("stat", hwtally.folder / "r.json")["command"] == ["true", 'a"b\\c\n\x1b[2J\ufffd\x9b\xe9']
    assert 'a"b\\c\\x0a\\x1b[2J\\xff\\xc2\\x9b\xe9' in (hwtally.folder / "r.txt").read_text(encoding="utf-8")
    assert "\x1b" not in hwtally.fails("stat", nasty, status=127)


def test_a_name_is_no_spreadsheet_formula(hwtally):
    hwtally.run("stat", "-e", "duration", "--define", '+cmd|"x";1=0 - 2', "-o", "r.csv", "true")
    assert list(csv.reader((hwtally.folder / "r.csv").open()))[2][:2] == ["'+cmd|\"x\";1", "-2"]


def test_the_listing_has_the_same_fields_in_csv_and_json(hwtally):
    row, = csv.DictReader(hwtally.run("list", "--format", "csv", "cpus-used").stdout.splitlines())
    metric = hwtally.list("cpus-used")["cpus-used"]
    assert row == {key: metric[key] or "" for key in row}
    assert metric["inputs"] == ["task-clock", "duration"] and metric["passes"] == 1

"""A region's, a thread's, a process's and a host's name stay text in every format."""
import csv
import json
import re

import pytest

from harness import read_document
from output.reading import folds, width

# A thread's name has at most 15 bytes. Each is followed by how a table shows it.
NAMES = {
    b'a,"b";c': 'a,"b";c',
    b'"open': '"open',
    b"=cmd|' /C'!A0": "=cmd|' /C'!A0",
    b"\x1b[2J\n\xc2\x9b1m": r"\x1b[2J\x0a\xc2\x9b1m",
    b"x\xff\xe2\x82": r"x\xff\xe2\x82",
    "\u202eup".encode(): r"\xe2\x80\xaeup",
    "計算e\u0301".encode(): "計算e\u0301",
}
STEERS_A_TERMINAL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_a_name_stays_text(hwtally, name):
    per = ["--per", "host,process,thread,region"]
    hwtally.run("stat", "-e", "page-faults", *per, "-o", "r.hwt", hwtally.programs / "named", "as", name, "plain",
                env={"LD_PRELOAD": str(hwtally.programs / "fake_host.so"), "FAKE_HOST": name})
    hwtally.run("report", "r.hwt", "-o", "r.txt", "-o", "r.csv", "-o", "r.json", "-o", "r.jsonl")
    keys = ["host", "process_name", "thread_name", "region"]

    values = read_document("report", hwtally.folder / "r.json")["values"]
    assert [json.loads(line) for line in (hwtally.folder / "r.jsonl").open(encoding="utf-8")] == values
    as_json = re.sub("[\udc80-\udcff]", "\ufffd", name.decode(errors="surrogateescape"))
    assert any([row["scope"].get(key) for key in keys] == [as_json] * 3 + [as_json.replace("/", "\\/")]
               for row in values)

    with (hwtally.folder / "r.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    as_csv = "'" * name.startswith(b"=") + NAMES[name]
    assert len(rows) == len(values)
    assert any([row[key] for key in keys] == [as_csv] * 3 + [as_csv.replace("/", "\\/")] for row in rows)

    table = (hwtally.folder / "r.txt").read_text(encoding="utf-8")
    assert not STEERS_A_TERMINAL.search(table + (hwtally.folder / "r.csv").read_text(encoding="utf-8"))
    assert re.search(rf"\n  {re.escape(NAMES[name])}  +0 +1 +{re.escape(NAMES[name])} ", table)
    header, hostile, plain, *_ = folds(table, "region")[0]
    assert hostile.startswith(f"  {NAMES[name]}  ")
    calls_end = header.index("calls") + len("calls")
    assert [width(re.match(r".*?  1(?=  )", line)[0]) for line in (hostile, plain)] == [calls_end] * 2


@pytest.mark.parametrize("separator", [",", ";", ":"])
def test_a_name_stays_in_its_column_of_x(hwtally, separator):
    for first in b'a,"b";c:d', b"=cmd":
        text = hwtally.run("stat", "-x", separator, "-e", "task-clock", "--per", "thread,region",
                           hwtally.programs / "named", "as", first, *NAMES).stderr
        rows = list(csv.reader(text.splitlines(), delimiter=separator))
        assert {len(row) for row in rows} == {8} and not STEERS_A_TERMINAL.search(text)
        assert sum(row[3] == "calls" for row in rows) == 1 + len(NAMES)
        assert not any(row[0].startswith("=") for row in rows)


def test_a_very_long_name_is_whole_on_a_line_of_its_own(hwtally):
    table = hwtally.run("stat", "-e", "duration", "--per", "region", hwtally.programs / "named", "as", "a",
                        "b" * 1000).stderr
    header, short, name, cells, _ = folds(table, "region")[0]
    assert name == "  " + "b" * 1000 and cells.index(" 1 ") == short.index(" 1 ") < 20

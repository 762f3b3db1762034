"""Running programs/marked.c, and reading the rows of its regions."""
import shlex
import subprocess

from harness import read_document

OUTSIDE = "(outside)"
SLACK = 6  # page faults of the program's own code, when it first runs
FOUR_EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"


def is_whole(row):
    """The work is all in user mode, which is all that an ordinary user may count."""
    return row["status"] == "ok" or (row["status"] == "partial" and row["reason"].startswith("user mode only"))


class Results:
    def __init__(self, document):
        self.document = document
        self.rows = document["values"]
        self.warnings = document["warnings"]

    def select(self, metric, region=None, statistic=None, **place):
        """A row for a thread or a process is given only if `place` has that key, where ... stands for any."""
        return [row for row in self.rows
                if (row["metric"], row["scope"].get("region"), row.get("statistic")) == (metric, region, statistic)
                and ("thread" in row["scope"]) == ("thread" in place)
                and ("thread" in place or ("process" in row["scope"]) == ("process" in place))
                and all(value in (..., row["scope"].get(key)) for key, value in place.items())]

    def row(self, *arguments, **place):
        [row] = self.select(*arguments, **place)
        return row

    def value(self, *arguments, status="ok", **place):
        row = self.row(*arguments, **place)
        assert row["status"] == status or (status == "ok" and is_whole(row)), row
        return row["value"]

    def has_faults(self, count, *arguments, slack=SLACK, **more):
        assert count <= self.value("page-faults", *arguments, **more) <= count + slack

    def regions(self):
        return {row["scope"]["region"] for row in self.rows if "region" in row["scope"]} - {OUTSIDE}

    def warns(self, *texts):
        """There is one warning for each text, and no other."""
        assert len(self.warnings) == len(texts), self.warnings
        assert all(any(text in warning for warning in self.warnings) for text in texts), self.warnings


def command(hwtally, steps, program="marked"):
    return [str(hwtally.programs / program), *(shlex.split(steps) if isinstance(steps, str) else steps)]


def stat(hwtally, steps, *options, metrics="page-faults,calls", per="region", program="marked", before=(), **more):
    return Results(hwtally.json("stat", "-e", metrics, *(["--per", per] if per else []), *options, "--", *before,
                                *command(hwtally, steps, program), **more))


def run(hwtally, steps, program="marked", under=(), status=0, **env):
    """Without the command."""
    result = subprocess.run([*under, *command(hwtally, steps, program)], capture_output=True, encoding="utf-8",
                            stdin=subprocess.DEVNULL, timeout=120, **hwtally.popen_arguments(env))
    assert result.returncode == status, result.stderr
    return result


def alone(hwtally, steps, metrics="page-faults,calls", **more):
    result = run(hwtally, steps, HWTALLY_METRICS=metrics, HWTALLY_OUTPUT="alone.json", **more)
    assert result.stderr == ""
    return Results(read_document("stat", hwtally.folder / "alone.json"))

"""Building a user's program against a staged build, and reading the regions that it marks."""
import subprocess

from harness import ROOT

PLACE_KEYS = ("host", "rank", "process", "thread")


def build_program(hwtally, name, compiler, *arguments, links=True):
    """Built once for each build, where any user can run it. The sanitized library needs a sanitized program."""
    program = hwtally.lib.parent / name
    if not program.exists():
        flags = ["-fsanitize=address,undefined"] if hwtally.build == "sanitized" else []
        flags += [f"-L{hwtally.lib}", "-lhwtally", f"-Wl,-rpath,{hwtally.lib}"] if links else []
        result = subprocess.run([compiler, f"-I{ROOT / 'include'}", *arguments, *flags, "-o", program],
                                cwd=hwtally.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        program.chmod(0o755)
    return program


def by_region(document, metric, statistic=None, **place):
    """The numbers of the regions of one place, which is by default the whole."""
    return {row["scope"]["region"]: row["value"] for row in document["values"]
            if row["metric"] == metric and row.get("statistic") == statistic
            and row["scope"].get("region", "(outside)") != "(outside)"
            and {key: row["scope"][key] for key in PLACE_KEYS if key in row["scope"]} == place}

"""More watched words than there are breakpoint slots, of which x86 and most Arm cores have four."""
import pytest

from harness import totals, watched

WORDS = ",".join(watched(i) for i in range(6))
STORES = [word for i in range(6) for word in ("store", i, 1000 + i)]


def test_six_words_take_two_passes_and_give_six_exact_counts(anyone):
    document = anyone.json("stat", "--replay", "-e", WORDS,
                           "--define", f"x=(`{watched(0)}` + `{watched(5)}`) / duration",
                           "--define", f"r=`{watched(5)}` / `{watched(0)}`", anyone.workload, *STORES)
    rows = totals(document)
    assert (document["passes"], document["warnings"]) == (2, [])
    assert [(rows[watched(i)]["value"], rows[watched(i)]["status"]) for i in range(6)] == [
        (1000 + i, "ok") for i in range(6)]
    assert (rows["x"]["unit"], rows["x"]["status"]) == ("events / second", "ok")
    assert (rows["r"]["value"], rows["r"]["status"]) == (1.005, "ok")


def test_a_formula_across_passes_is_an_estimate(hwtally):
    formula = "all=" + " + ".join(f"`{watched(i)}`" for i in range(6))
    row = hwtally.stat("--replay", "-e", "duration", "--define", formula, hwtally.workload, *STORES)["all"]
    assert (row["value"], row["status"]) == (6015, "estimated")
    plan = hwtally.json("plan", "--define", formula)
    assert (len(plan["passes"]), plan["lower_bound"], plan["split"]) == (2, 2, ["all"])


def test_without_replay_a_command_runs_once(anyone):
    script = f"echo >>runs; exec {anyone.workload} {' '.join(map(str, STORES))}"
    rows = list(anyone.stat("-e", WORDS, "sh", "-c", script).values())
    assert (anyone.folder / "runs").read_text() == "\n"
    assert [row["value"] for row in rows] == [1000, 1001, 1002, 1003, None, None]
    assert all(row["status"] == "not_counted" and "--replay" in row["reason"] for row in rows[4:])


@pytest.mark.parametrize("name", ["document.json", "out.csv"])
def test_runs_that_differ_are_warned_of(hwtally, name):
    script = f"echo >>runs; exec {hwtally.workload} touch $((20000 * $(wc -l <runs)))"
    result = hwtally.run("stat", "--replay", "-e", WORDS, "-o", name, "sh", "-c", script)
    assert "the passes did different work" in result.stderr


def test_an_interrupted_replay_starts_no_further_pass(hwtally):
    document = hwtally.json("stat", "--replay", "-e", WORDS, "sh", "-c", "echo >>runs; kill $PPID; exec sleep 60",
                            status=143)
    assert (hwtally.folder / "runs").read_text() == "\n"
    assert sorted(row["status"] for row in document["values"]) == ["not_counted"] * 2 + ["ok"] * 4

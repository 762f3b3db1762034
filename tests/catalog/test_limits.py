"""Each limit, from both sides, with little memory.

The cap on CPU time is no measure of speed. It is many times what linear work needs, and far below what quadratic work
would."""
import json

import pytest

CAPS = ["prlimit", f"--as={256 << 20}", "--cpu=10"]
MIB = 1 << 20


@pytest.fixture
def run(optimised, folder):
    def run(catalog, *arguments, status=0):
        text = catalog if isinstance(catalog, str) else json.dumps({"hwtally": 1, **catalog}, indent=0)
        (folder / "c.yaml").write_text(text)
        command = (arguments[0], "--catalog", "c.yaml", *arguments[1:])
        if status:
            return optimised.fails(*command, status=status, under=CAPS)
        return json.loads(optimised.run(command[0], "--format", "json", "-o", "-", *command[1:], under=CAPS).stdout)
    return run


def metrics(**formulas):
    return {"metrics": [{"name": name, "formula": formula} for name, formula in formulas.items()]}


def value_of(run, catalog, name="x"):
    return run(catalog, "stat", "-e", name, "--", "true")["values"][0]["value"]


def test_a_name(run):
    name = "n" * 1024
    assert value_of(run, metrics(**{name: "7"}), name) == 7
    for catalog, asked in (metrics(**{name + "n": "7"}), "cs"), (metrics(x=name + "n"), "x"), ({}, name + "n"):
        assert "limit of 1,024 bytes" in run(catalog, "list", asked, status=2)


def test_a_formula(run):
    assert value_of(run, metrics(x="1+" * 32767 + "10")) == 32777
    assert "limit of 64 KiB" in run(metrics(x="1+" * 32767 + "100"), "list", status=2)
    assert value_of(run, metrics(x="(" * 64 + "7" + ")" * 64)) == 7
    assert value_of(run, metrics(x="-" * 65534 + "7")) == 7
    for formula in "(" * 65 + "7" + ")" * 65, "min(" * 16000:
        assert "limit of 64," in run(metrics(x=formula), "list", status=2)


def chain(length, link, last):
    return {**{f"m{i}": link.format(f"m{i + 1}") for i in range(length - 1)}, f"m{length - 1}": last}


def test_definitions_that_use_definitions(run):
    assert value_of(run, metrics(**chain(64, "({0} + {0}) / 2", "7")), "m0") == 7
    assert "limit of 64" in run(metrics(**chain(65, "{0}", "7")), "list", "m0", status=2)
    sets = {name: [member] * 2 for name, member in chain(64, "@{0}", "cs").items()}
    assert len(run({"sets": sets}, "list", "@m0")["metrics"]) == 1
    assert "limit of 64" in run({"sets": chain(65, "@{0}", "cs")}, "list", "@m0", status=2)


def test_shared_members_and_peaks_are_written_out_once(run):
    throughputs = [{"name": name, "members": [member] * 2} for name, member in chain(60, "{0}", "task-clock").items()]
    assert run({"metrics": throughputs}, "list", "m0")["metrics"][0]["unit"] == "percent"
    peaks = [{"name": name, "formula": "cs", "peak": peak}
             for name, peak in chain(60, "({0}.peak_sustained + {0}.peak_sustained) / 2", "7").items()]
    assert value_of(run, {"metrics": peaks}, "m0.peak_sustained") == 7


def test_steps_of_a_request(run):
    catalog = metrics(big="1+" * 32767 + "1", **{f"m{i}": "big" for i in range(100)})
    assert "limit of 4,000,000 steps" in run(catalog, "plan", "-e", "m[0-9]*", status=2)


def test_steps_of_a_listing(run):
    listed = run(metrics(big="1+" * 32767 + "1", **{f"m{i}": "big" for i in range(5000)}), "list")["metrics"]
    assert len(listed) == 5001 and listed[60]["status"] == "ok"
    assert "limit of 4,000,000 steps" in listed[-1]["reason"]


def test_the_size_of_a_file(run, optimised):
    text = "hwtally: 1\nconstants: {x: 7}\n".ljust(64 * MIB, "#")
    assert value_of(run, text) == 7
    assert "limit of 64 MiB" in run(text + "#", "list", status=2)
    assert "limit of 64 MiB" in optimised.fails("list", "--catalog", "/dev/zero", status=2, under=CAPS)


def test_the_depth_of_a_file(run):
    assert "list of names" in run("hwtally: 1\nsets: {a: " + "[" * 30 + "]" * 30 + "}", "list", status=2)
    aliases = "a0: &a0 []\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(40))
    for text in "hwtally: 1\nsets: {a: " + "[" * 31 + "]" * 31 + "}", "[" * MIB, "- " * MIB, "{a: " * MIB, aliases:
        assert "limit of 32" in run(text, "list", status=2)


def test_aliases(run):
    assert len(run("hwtally: 1\nsets: {a: &both [cs, faults], b: *both}", "list", "@b")["metrics"]) == 2
    bomb = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(20))
    wide = f"a: &a {'x' * MIB}\nb: [{'*a, ' * 64}]"
    for text in bomb, wide:
        assert "aliases expand the file past the limit of 64 MiB" in run("hwtally: 1\n" + text, "list", status=2)


@pytest.mark.parametrize("count", [1, 200000])
def test_tag_directives(run, count):
    text = "".join(f"%TAG !t{i}! p\n" for i in range(count)) + "---\nhwtally: 1\n"
    assert "takes no %TAG directives" in run(text, "list", status=2)


def test_metrics_in_a_request(run):
    catalog = metrics(other="1", **{f"m{i}": str(i) for i in range(20000)})
    rows = run(catalog, "stat", "-e", "m[0-9]*", "--", "true")["values"]
    assert [row["value"] for row in rows] == list(range(20000))
    assert "limit of 20,000 metrics" in run(catalog, "plan", "-e", "m[0-9]*,other", status=2)
    assert len(run(catalog, "list")["metrics"]) == 20001


def test_globs_in_a_request(run):
    catalog = metrics(**{f"m{i}_": "1" for i in range(1001)})
    assert "limit of 1,000 globs" in run({"sets": {"all": [f"m{i}_*" for i in range(1001)]}, **catalog},
                                         "list", "@all", status=2)
    repeated = {"sets": {"all": ["m[0-9]*_", "@catalog"] * 50000}, **catalog}
    assert len(run(repeated, "list", "@all")["metrics"]) == 1001
    assert "no metric matches" in run(metrics(**{"a" * 1000: "1"}), "list", "*a" * 500 + "b", status=2)


def test_many_names_in_the_wrong_case(run):
    listed = run(metrics(**{f"name{i}": "1" for i in range(60000)}, **{f"m{i}": f"NAME{i}" for i in range(3000)}),
                 "list", "m[0-9]*")["metrics"]
    assert [metric["status"] for metric in listed] == ["ok"] * 3000


def test_many_unknown_names(run):
    listed = run(metrics(**{f"name{i}": "1" for i in range(30000)}, **{f"m{i}": f"nome{i}" for i in range(2000)}),
                 "list", "m[0-9]*")["metrics"]
    assert [metric["status"] for metric in listed] == ["failed"] * 2000
    assert "Did you mean name0?" in listed[0]["reason"]


def test_running_out_of_memory_is_an_error_like_any_other(optimised, folder):
    (folder / "c.yaml").write_text("hwtally: 1\nsets: {a: [" + "a," * MIB + "]}")
    assert "out of memory" in optimised.fails("list", "--catalog", "c.yaml", status=2,
                                              under=["prlimit", f"--as={32 * MIB}"])

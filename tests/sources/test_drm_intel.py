"""Intel's ioctls and PMUs, against stand_ins/fake_intel_gpu.c."""
import pytest

from sources.drm_tree import PCI, Tree, fdinfo, outcomes, read_gpus, record, until

GIB = 1 << 30
MEMORY = "gpu.memory.used,gpu.memory.total,gpu.memory.shared"
ACTIVITY = "gpu.busy,gpu.compute.busy,gpu.media.busy"
CLASSES = ["rcs", "bcs", "vcs", "vecs", "ccs"]
LOADS = {("rcs", 0): 0.25, ("bcs", 0): 0.5, ("vcs", 0): 0.6, ("vcs", 1): 0.2, ("ccs", 0): 0.125}
SHARES = {"gpu.busy": 50, "gpu.compute.busy": 25, "gpu.media.busy": 40}
NOTE_DESCRIPTORS = "ls -l /proc/$PPID/fd/ >descriptors"


class IntelMachine(Tree):
    def __init__(self, hwtally, driver, memory=(8 * GIB, GIB, GIB // 2), pci=PCI, control="on"):
        super().__init__(hwtally)
        self.driver = driver
        self.add_gpu(driver, {"power/control": control}, pci=pci)
        self.node = self.write("dev/dri/renderD128", " ".join(map(str, [driver, *memory])))
        self.add_client(50, fdinfo(1, engine_render="5 ns", resident_system0="3 MiB"))
        self.pmu = "sys/bus/event_source/devices/" + (f"{driver}_{pci.replace(':', '_')}" if pci == PCI else driver)

    def add_pmu(self, loads):
        files = {"type": 77, "cpumask": 1}
        if self.driver == "xe":
            files.update({"events/engine-active-ticks": "event=0x02", "events/engine-total-ticks": "event=0x03",
                          "format/gt": "config:60-63", "format/engine_class": "config:20-27",
                          "format/engine_instance": "config:12-19"})
        for (name, instance), load in loads.items():
            if self.driver == "xe":
                engine = (name == "vcs") << 60 | CLASSES.index(name) << 20 | instance << 12
                self.write(f"events/{engine | 2:x}", 2 * load)
                self.write(f"events/{engine | 3:x}", 2)
            else:
                config = CLASSES.index(name) << 12 | instance << 4
                files[f"events/{name}{instance}-busy"] = f"config={config:#x}"
                self.write(f"events/{config:x}", load)
        for name, content in files.items():
            self.write(f"{self.pmu}/{name}", content)

    def environment(self, perfmon):
        return {"LD_PRELOAD": str(self.hwtally.programs / "fake_intel_gpu.so"), "FAKE_INTEL_TREE": str(self.root),
                **({"FAKE_INTEL_PERFMON": "1"} if perfmon else {})}

    def measure(self, metrics, script="true", perfmon=True):
        return read_gpus(self.hwtally, None, metrics, script, env=self.environment(perfmon))[0]

    def descriptors(self):
        return (self.hwtally.folder / "descriptors").read_text()


@pytest.mark.parametrize("driver, shared", [("i915", 3 << 20), ("xe", GIB // 2)])
def test_memory(hwtally, driver, shared):
    machine = IntelMachine(hwtally, driver)
    assert list(outcomes(machine.measure(MEMORY)).values()) == [GIB, 8 * GIB, shared]


@pytest.mark.parametrize("driver", ["i915", "xe"])
def test_use_that_the_driver_conceals_is_denied(hwtally, driver):
    rows = IntelMachine(hwtally, driver).measure(MEMORY, perfmon=False)
    assert list(outcomes(rows).values()) == ["denied", 8 * GIB, 3 << 20]
    assert "CAP_PERFMON" in rows["gpu.memory.used"]["reason"]


@pytest.mark.parametrize("driver, shared", [("i915", 3 << 20), ("xe", GIB)])
def test_an_integrated_gpu_has_no_memory_of_its_own(hwtally, driver, shared):
    machine = IntelMachine(hwtally, driver, memory=(0, 0, GIB))
    assert list(outcomes(machine.measure(MEMORY)).values()) == ["unsupported", "unsupported", shared]


@pytest.mark.parametrize("harm, status, words", [
    (lambda node: node.chmod(0), "denied", "join its group"), (lambda node: node.unlink(), "denied", "is missing"),
    (lambda node: node.write_text("broken"), "failed", "Input/output error")], ids=["closed", "missing", "broken"])
def test_a_node_that_cannot_be_asked(as_user, harm, status, words):
    machine = IntelMachine(as_user, "xe")
    harm(machine.node)
    rows = machine.measure(MEMORY)
    assert list(outcomes(rows).values()) == [status, status, 3 << 20]
    assert words in rows["gpu.memory.used"]["reason"]


@pytest.mark.parametrize("driver, pci", [("i915", PCI), ("i915", "0000:00:02.0"), ("xe", PCI)])
def test_activity_from_the_pmu(hwtally, driver, pci):
    machine = IntelMachine(hwtally, driver, pci=pci)
    machine.add_pmu(LOADS)
    assert outcomes(machine.measure(ACTIVITY, NOTE_DESCRIPTORS)) == pytest.approx(SHARES, rel=1e-3)
    assert "/events/" in machine.descriptors()


@pytest.mark.parametrize("driver", ["i915", "xe"])
def test_without_the_pmu_clients_are_added_up(hwtally, driver):
    machine = IntelMachine(hwtally, driver)
    machine.add_pmu(LOADS)
    assert outcomes(machine.measure(ACTIVITY, perfmon=False)) == dict.fromkeys(SHARES, 0)


def test_an_xe_that_may_sleep_is_not_held_awake(hwtally):
    machine = IntelMachine(hwtally, "xe", control="auto")
    machine.add_pmu(LOADS)
    assert outcomes(machine.measure(ACTIVITY, NOTE_DESCRIPTORS)) == dict.fromkeys(SHARES, 0)
    assert "/events/" not in machine.descriptors()


def test_xe_events_are_open_only_while_it_works(hwtally):
    machine = IntelMachine(hwtally, "xe")
    machine.add_pmu({("rcs", 0): 0.25})
    load, events = machine.root / "events/2", "ls -l /proc/$PPID/fd/ 2>&1 | grep -q /events/"
    load.chmod(0o666)
    work = machine.write("next", fdinfo(1, engine_render="9000 ns"))
    script = [until(events), f"echo 0 >{load}", until(f"! {events}"), "sleep 0.1", f"echo 1.5 >{load}",
              until(f"sed -i 's/ ns/0 ns/' {work} && cp {work} copy && mv copy {machine.root}/proc/50/fdinfo/5 && "
                    f"sleep 0.2 && {events}"), "sleep 0.2"]
    samples = record(hwtally, "-e", "gpu.busy", "--", "sh", "-c", ";".join(script), env=machine.environment(True))
    shares = [row["value"] for row in samples["gpu.busy"] if row["value"] is not None]
    assert 0 in shares and shares[-1] == pytest.approx(75, rel=1e-2)


def test_a_pmu_that_stops_leaves_a_gap_and_then_clients_count(hwtally):
    machine = IntelMachine(hwtally, "i915")
    machine.add_pmu({("rcs", 0): 0.25})
    script = [until("grep -qs '\"ok\"' samples.jsonl"), f"echo gone 1<>{machine.root}/events/0",
              until("sed -n '/stopped counting/,$p' samples.jsonl | grep -q '\"ok\"'")]
    samples = record(hwtally, "-e", "gpu.busy", "--", "sh", "-c", ";".join(script), env=machine.environment(True))
    shares = [row["value"] for row in samples["gpu.busy"] if row["value"] is not None]
    assert (shares[0], shares[-1]) == (pytest.approx(25, rel=1e-2), 0)

"""The level_zero source, through the command, against a stand-in library whose values are known."""
import ctypes.util
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import BUILDS

GIB = 1 << 30
LEVELS = {"gpu.clock": 2000e6, "gpu.media.clock": 900e6, "gpu.memory.clock": 1750e6, "gpu.temperature": 61,
          "gpu.memory.temperature": 58, "gpu.memory.used": 3 * GIB, "gpu.memory.total": 16 * GIB,
          "gpu.memory.budget": 15 * GIB, "gpu.throttled": 0}
RATES = {"gpu.busy": 80, "gpu.compute.busy": 60, "gpu.media.busy": 25, "gpu.power": 150,
         "gpu.memory.bandwidth_used": 10}
TOTALS = {"gpu.energy": 150, "gpu.memory.read": 40e9, "gpu.memory.written": 10e9}  # in a second
EVERYTHING = [*LEVELS, *RATES, *TOTALS]

pytestmark = pytest.mark.skipif(not Path("/usr/include/level_zero/zes_api.h").exists(), reason="needs libze-dev")


class Machine:
    """The stand-in's GPUs, each described by its words, and a tree that stands in for /sys."""

    def __init__(self, hwtally, *gpus, driver=""):
        self.hwtally = hwtally
        self.folder = hwtally.folder / "level_zero"
        self.root = hwtally.folder / "root"
        self.folder.mkdir()
        self.folder.chmod(0o777)
        self.root.mkdir()
        self.env = {"HWTALLY_LEVEL_ZERO_LIBRARY": str(hwtally.programs / "fake_level_zero.so"),
                    "FAKE_LEVEL_ZERO": str(self.folder)}
        for name, words in [*enumerate(gpus), ("driver", driver)]:
            self.set(name, words)

    def set(self, name, words):
        (self.folder / "new").write_text(words)
        (self.folder / "new").rename(self.folder / str(name))

    def add_to_sysfs(self, gpu, power="active"):
        pci = f"0000:{3 + gpu:02x}:00.0"
        device = self.root / "sys/devices/pci0000:00" / pci
        files = {"uevent": f"DRIVER=i915\nPCI_CLASS=30000\nPCI_ID=8086:56A5\nPCI_SLOT_NAME={pci}",
                 "power/runtime_status": power, "hwmon/hwmon2/name": "i915", "hwmon/hwmon2/fan1_input": "1200",
                 f"drm/card{gpu}/dev": f"226:{gpu}"}
        links = {f"sys/bus/pci/devices/{pci}": device, f"sys/class/drm/card{gpu}": device / f"drm/card{gpu}",
                 device / f"drm/card{gpu}/device": device}
        for name, text in files.items():
            (device / name).parent.mkdir(parents=True, exist_ok=True)
            (device / name).write_text(text + "\n")
        for name, target in links.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).symlink_to(target)

    def stat(self, metrics, *command):
        """The plain rows of each GPU, by its number and the metric."""
        document = self.hwtally.json("stat", "--root", self.root, "--per", "gpu", "-e", ",".join(metrics), "--",
                                     *(command or ["sleep", "0.3"]), env=self.env)
        return {(row["scope"]["gpu"], row["metric"]): row for row in document["values"]
                if "gpu" in row["scope"] and "statistic" not in row}

    def doctor(self):
        return self.hwtally.json("doctor", "--root", self.root, env=self.env)

    def inits(self):
        return (self.folder / "inits").read_text().split()


def check(rows, gpu, expected):
    assert {name: (rows[gpu, name]["status"], rows[gpu, name]["value"]) for name in expected} == {
        name: ("ok", pytest.approx(value, rel=1e-3)) for name, value in expected.items()}


def statuses(rows, gpu):
    return {name: row["status"] for (number, name), row in rows.items() if number == gpu}


def finding(document):
    [found] = [found for found in document["findings"] if found["source"] == "level_zero"]
    return found


def test_known_values_and_rates(anyone):
    start = time.monotonic()
    rows = Machine(anyone, "").stat(EVERYTHING)
    check(rows, 0, LEVELS | RATES)
    for name, per_second in TOTALS.items():
        assert rows[0, name]["status"] == "ok"
        assert 0.3 <= rows[0, name]["value"] / per_second <= time.monotonic() - start
    assert rows[0, "gpu.memory.read"]["value"] == pytest.approx(4 * rows[0, "gpu.memory.written"]["value"])
    assert rows[0, "gpu.clock"]["scope"]["pci"] == "0000:03:00.0"


@pytest.mark.parametrize("driver", ["", "old"])
def test_tiles_and_power_domains_count_once(hwtally, driver):
    rows = Machine(hwtally, "tiles", "tiles no-card-energy", "no-card-energy", driver=driver).stat(EVERYTHING)
    assert {gpu for gpu, _ in rows} == {0, 1, 2}
    check(rows, 0, {"gpu.power": 150, "gpu.clock": 1500e6, "gpu.busy": 50, "gpu.compute.busy": 40,
                    "gpu.media.busy": 25, "gpu.temperature": 66, "gpu.memory.used": 5 * GIB,
                    "gpu.memory.total": 32 * GIB, "gpu.memory.bandwidth_used": 10})
    check(rows, 1, {"gpu.power": 120 + 80})
    check(rows, 2, {"gpu.power": 120})


def test_throttle_reasons(hwtally):
    names = ["gpu.throttled", "gpu.throttled.power", "gpu.throttled.heat"]
    rows = Machine(hwtally, "throttle=0x1", "throttle=0x8", "throttle=0x60", "throttle=0x80").stat(names)
    assert [[rows[gpu, name]["value"] for name in names] for gpu in range(4)] == [
        [100, 100, 0], [100, 0, 100], [0, 0, 0], [100, 0, 0]]


@pytest.mark.parametrize("words, status", [("unsupported", "unsupported"), ("sentinel", "failed"),
                                           ("silent", "failed"), ("lost", "failed")])
def test_a_gpu_without_values_gets_no_number_and_harms_no_other(hwtally, words, status):
    rows = Machine(hwtally, words, "").stat([name for name in EVERYTHING if name != "gpu.throttled"])
    assert set(statuses(rows, 0).values()) == {status}
    check(rows, 1, RATES | {"gpu.clock": 2000e6})


@pytest.mark.parametrize("words, status, names", [
    ("negative", "unsupported", ["gpu.clock", "gpu.media.clock", "gpu.memory.clock"]),
    ("timeless", "not_counted", ["gpu.busy", "gpu.compute.busy", "gpu.media.busy"]),
    ("integrated", "unsupported", ["gpu.memory.used", "gpu.memory.total", "gpu.memory.budget", "gpu.memory.read",
                                   "gpu.memory.written", "gpu.memory.bandwidth_used"]),
    ("unprivileged", "denied", ["gpu.busy", "gpu.compute.busy", "gpu.media.busy", "gpu.memory.used", "gpu.memory.read",
                                "gpu.memory.written", "gpu.memory.bandwidth_used"]),
])
def test_a_trap_spoils_only_what_it_touches(hwtally, words, status, names):
    rows = Machine(hwtally, words, "").stat(EVERYTHING)
    assert statuses(rows, 0) == {name: status if name in names else "ok" for name in EVERYTHING}


def test_energy_without_timestamps_goes_by_our_clock(hwtally):
    row = Machine(hwtally, "timeless").stat(["gpu.power"])[0, "gpu.power"]
    assert (row["status"], row["value"]) == ("ok", pytest.approx(150, rel=0.5))


def test_a_reset_during_a_command_is_never_a_whole_total(hwtally):
    machine = Machine(hwtally, "")
    rows = machine.stat(TOTALS, "sh", "-c", 'echo reset > "$FAKE_LEVEL_ZERO/0"')
    assert set(statuses(rows, 0).values()) <= {"partial", "not_counted"} and len(rows) == len(TOTALS)


def test_an_npu_is_no_gpu(hwtally):
    machine = Machine(hwtally, "npu", "")
    assert [device["name"] for device in machine.doctor()["devices"] if device["kind"] == "gpu"] == ["Stand-in Arc"]
    assert machine.stat(["gpu.clock"], "true")[0, "gpu.clock"]["scope"]["pci"] == "0000:04:00.0"


def test_a_gpu_that_drm_sees_too_is_one_device(hwtally):
    machine = Machine(hwtally, "", "")
    machine.add_to_sysfs(1)
    rows = machine.stat(["gpu.fan_speed", "gpu.memory.clock"])
    assert {gpu for gpu, _ in rows} == {0, 1}
    check(rows, 1, {"gpu.fan_speed": 20, "gpu.memory.clock": 1750e6})
    assert statuses(rows, 0) == {"gpu.fan_speed": "unsupported", "gpu.memory.clock": "ok"}


def test_a_sleeping_gpu_is_left_alone(hwtally):
    machine = Machine(hwtally, "forbidden")
    machine.add_to_sysfs(0, power="suspended")
    assert set(statuses(machine.stat(EVERYTHING), 0).values()) == {"asleep"}
    assert not (machine.folder / "inits").exists()


def test_memory_of_a_process(hwtally):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as client:
        machine = Machine(hwtally, f"client={client.pid}")
        rows = hwtally.stat("-p", client.pid, "-e", "process.gpu.memory", "--", "sleep", "0.1", env=machine.env)
    assert (rows["process.gpu.memory"]["status"], rows["process.gpu.memory"]["value"]) == ("ok", GIB)


# ---- Over time ----

class Recorder:
    """`hwtally record`, followed sample by sample, so that nothing depends on how fast this machine is."""

    def __init__(self, machine, *metrics):
        self.metrics = metrics
        self.process = machine.hwtally.start("record", "-i", "50ms", "-d", "60s", "--root", machine.root, "-e",
                                             ",".join(metrics), "--format", "jsonl", "-o", "-", env=machine.env)
        self.rows = []

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def until(self, gpu, metric, status, times=1):
        for line in self.process.stdout:
            row = json.loads(line)
            if "time" not in row["scope"] or "gpu" not in row["scope"]:
                continue
            self.rows.append(row)
            times -= (row["scope"]["gpu"], row["metric"], row["status"]) == (gpu, metric, status)
            if not times:
                return row
        pytest.fail(f"{metric} of GPU {gpu} never became {status}")

    def numbers(self, gpu, metric):
        return [row["value"] for row in self.rows
                if (row["scope"]["gpu"], row["metric"]) == (gpu, metric) and row["value"] is not None]

    def check_numbers(self, gpu, expected):
        for metric, value in expected.items():
            numbers = self.numbers(gpu, metric)
            assert numbers and numbers == pytest.approx([value] * len(numbers), rel=1e-2), metric


def test_a_gpu_is_lost_and_comes_back(hwtally):
    machine = Machine(hwtally, "", "")
    with Recorder(machine, "gpu.clock", "gpu.busy", "gpu.power") as recorder:
        recorder.until(0, "gpu.power", "ok")
        machine.set(0, "lost")
        while "lost this GPU" not in recorder.until(0, "gpu.power", "failed")["reason"]:
            pass
        recorder.until(1, "gpu.power", "ok", times=2)
        machine.set(0, "reset")
        for metric in recorder.metrics:
            recorder.until(0, metric, "ok", times=2)
    for gpu in 0, 1:
        recorder.check_numbers(gpu, {"gpu.clock": 2000e6, "gpu.busy": 80, "gpu.power": 150})


def test_a_reset_of_one_tile_is_a_gap(hwtally):
    machine = Machine(hwtally, "tiles no-card-energy")
    with Recorder(machine, "gpu.power", "gpu.busy", "gpu.energy", "gpu.memory.bandwidth_used") as recorder:
        recorder.until(0, "gpu.power", "ok")
        machine.set(0, "tiles no-card-energy reset")
        while "reset" not in recorder.until(0, "gpu.power", "not_counted")["reason"]:
            pass
        recorder.until(0, "gpu.energy", "ok", times=3)
    recorder.check_numbers(0, {"gpu.power": 200, "gpu.busy": 50, "gpu.memory.bandwidth_used": 10})
    energies = recorder.numbers(0, "gpu.energy")
    assert min(energies) > 0 and sum(energies) <= 200 * (recorder.rows[-1]["scope"]["time"] + 1)


def test_traffic_that_wraps_is_partial_over_intervals_that_could_hide_it(hwtally):
    machine = Machine(hwtally, "peak=100000")
    with Recorder(machine, "gpu.memory.read") as recorder:
        recorder.until(0, "gpu.memory.read", "ok")
        machine.set(0, "peak=100000 reset")
        assert "wraps" in recorder.until(0, "gpu.memory.read", "partial", times=3)["reason"]


def test_a_call_that_hangs_costs_the_other_gpu_no_tick(hwtally):
    machine = Machine(hwtally, "", "")
    with Recorder(machine, "gpu.power") as recorder:
        recorder.until(0, "gpu.power", "ok")
        machine.set(0, "hung")
        recorder.until(0, "gpu.power", "failed", times=3)
        hung_from = len(recorder.rows)
        recorder.until(1, "gpu.power", "ok", times=5)
        assert {row["status"] for row in recorder.rows[hung_from:] if row["scope"]["gpu"] == 0} == {"failed"}
        machine.set(0, "")
        recorder.until(0, "gpu.power", "ok")
        machine.set(0, "hung")  # and it ends although the call does not
        recorder.until(0, "gpu.power", "failed")
    for gpu in 0, 1:
        recorder.check_numbers(gpu, {"gpu.power": 150})


# ---- Starting ----

@pytest.mark.parametrize("driver, inits", [("", ["zesInit"]), ("old", ["zeInit"])])
@pytest.mark.parametrize("variable", [None, "0", "1"])
def test_the_command_keeps_its_environment(hwtally, driver, inits, variable):
    machine = Machine(hwtally, "", driver=driver)
    machine.env |= {"ZES_ENABLE_SYSMAN": variable} if variable else {}
    check(machine.stat(["gpu.clock"], "cp", "/proc/self/environ", "seen"), 0, {"gpu.clock": 2000e6})
    seen = (hwtally.folder / "seen").read_text().split("\0")[:-1]
    assert seen == [f"{name}={value}" for name, value in hwtally.popen_arguments(machine.env)["env"].items()]
    assert machine.inits() == inits


def test_the_command_keeps_its_environment_while_the_older_start_hangs(optimised):
    machine = Machine(optimised, "", driver="old hung")
    rows = optimised.stat("-e", "gpu.clock", "--", "cp", "/proc/self/environ", "seen", env=machine.env)
    assert rows["gpu.clock"]["status"] == "failed"
    assert "ZES_ENABLE_SYSMAN" not in (optimised.folder / "seen").read_text()


IN_A_PROGRAM = """
import ctypes, sys
class Finding(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int if name == "status" else ctypes.c_char_p)
                for name in ("source", "subject", "status", "cause", "detail", "remedy")]
@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(Finding))
def report(data, finding):
    if finding[0].source == b"level_zero":
        print(finding[0].status, (finding[0].remedy or b"").decode())
library, tally = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
assert library.hwtally_open(None, ctypes.byref(tally), None) == 0
library.hwtally_diagnose(tally, report, None)
"""


@pytest.mark.parametrize("driver, variable, inits, said", [
    ("", {}, ["zesInit"], "0"),
    ("", {"ZES_ENABLE_SYSMAN": "1"}, ["zeInit"], "0"),
    ("old", {}, [], "8 start this program with ZES_ENABLE_SYSMAN=1"),
])
def test_the_library_follows_the_programs_environment(optimised, driver, variable, inits, said):
    machine = Machine(optimised, "", driver=driver)
    (machine.folder / "inits").touch()
    printed = subprocess.run([sys.executable, "-c", IN_A_PROGRAM, BUILDS["optimised"] / "lib" / "libhwtally.so"],
                             env=machine.env | variable, check=True, capture_output=True, text=True).stdout
    assert (printed.strip(), machine.inits()) == (said, inits)


@pytest.mark.parametrize("error, status, cause", [(0x70010000, "denied", "denied"),
                                                  (0x78000001, "unsupported", "no_driver"),
                                                  (0x7ffffffe, "failed", "driver_error")])
def test_a_start_that_fails_says_why(hwtally, error, status, cause):
    found = finding(Machine(hwtally, "", driver=f"error={error}").doctor())
    assert (found["status"], found["cause"]) == (status, cause)


def test_a_library_with_few_functions_gives_what_it_has(anyone):
    machine = Machine(anyone)
    machine.env["HWTALLY_LEVEL_ZERO_LIBRARY"] = str(anyone.programs / "small_level_zero.so")
    rows = machine.stat(["gpu.clock", "gpu.power", "gpu.busy", "gpu.memory.read", "process.gpu.memory"])
    assert (rows[0, "gpu.clock"]["value"], rows[0, "gpu.power"]["value"]) == (1300e6, pytest.approx(40))
    for name in "gpu.busy", "gpu.memory.read", "process.gpu.memory":
        assert rows[0, name]["status"] == "unsupported"


@pytest.mark.parametrize("library", ["/no/such/library.so", "libc.so.6"])
def test_a_library_that_is_missing_or_another(hwtally, library):
    found = finding(hwtally.json("doctor", env={"HWTALLY_LEVEL_ZERO_LIBRARY": library}))
    assert (found["status"], found["cause"]) == ("unsupported", "no_library")
    assert library in found["detail"] and "libze1" in found["remedy"]


@pytest.mark.skipif(not ctypes.util.find_library("ze_loader") or Path("/dev/dri").exists(),
                    reason="needs the real loader, and no GPU")
def test_the_real_loader_without_a_driver(anyone):
    assert finding(anyone.json("doctor"))["cause"] == "no_device"  # it is not even loaded
    real = {"HWTALLY_LEVEL_ZERO_LIBRARY": "libze_loader.so.1"}
    found = finding(anyone.json("doctor", env=real))
    assert (found["status"], found["cause"]) == ("unsupported", "no_driver")
    row = anyone.stat("-e", "/level_zero/gpu.power", "--", "true", env=real).popitem()[1]
    assert row["status"] == "unsupported" and "libze-intel-gpu1" in row["reason"]

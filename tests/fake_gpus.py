"""A machine with made-up GPUs: its sysfs under --root, and NVML in stand_ins/fake_nvml.c, which explains scripts."""
import json
import os
import signal
import time
from contextlib import contextmanager

from harness import VALIDATORS

PATIENCE_SECONDS = 30
DRIVERS = {"nvidia": "10DE:2330", "vfio-pci": "10DE:2330", "amdgpu": "1002:73BF", "i915": "8086:56A5"}


def address(gpu):
    return f"0000:{gpu:x}1:00.0"


def uuid(gpu, kind="GPU"):
    return f"{kind}-{f'{gpu:x}' * 8}-aaaa-bbbb-cccc-dddddddddddd"


def by_gpu(rows):
    """The plain rows, by metric and GPU. A total's GPU is None."""
    return {(row["metric"], row["scope"].get("gpu")): row for row in rows if "statistic" not in row}


class FakeGpus:
    """The root's /proc is the real one, unless `own_proc` is set."""

    def __init__(self, hwtally, script="", own_proc=False):
        self.hwtally = hwtally
        self.root = hwtally.folder / "root"
        self.script = hwtally.folder / "nvml-script"
        self.log = hwtally.folder / "nvml-calls"
        self.env = {"HWTALLY_NVML_LIBRARY": str(hwtally.programs / "fake_nvml.so"), "FAKE_NVML": script,
                    "FAKE_NVML_FILE": str(self.script), "FAKE_NVML_LOG": str(self.log)}
        self.write("sys/devices/system/cpu/online", "0")
        if not own_proc:
            (self.root / "proc").symlink_to("/proc")

    def write(self, path, text):
        """Whoever reads it meanwhile sees the old text or the new."""
        path = self.root / path
        umask = os.umask(0o022)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(".new").write_text(f"{text}\n")
        path.with_name(".new").replace(path)
        os.umask(umask)

    def change(self, script):
        self.write(self.script, script)

    def plug(self, pci, driver="nvidia", power="active"):
        self.write(f"sys/bus/pci/devices/{pci}/uevent",
                   f"DRIVER={driver}\nPCI_CLASS=30200\nPCI_ID={DRIVERS[driver]}\nPCI_SLOT_NAME={pci}")
        self.set_power(pci, power)

    def set_power(self, pci, power):
        self.write(f"sys/bus/pci/devices/{pci}/power/runtime_status", power)

    def calls(self):
        return self.log.read_text().splitlines() if self.log.exists() else []

    def json(self, verb, *arguments, env=None, **more):
        return self.hwtally.json(verb, "--root", self.root, *arguments, env={**self.env, **(env or {})}, **more)

    def stat(self, metrics, *options, command=("true",), **more):
        return by_gpu(self.json("stat", "-e", metrics, *options, "--", *command, **more)["values"])

    @contextmanager
    def record(self, metrics, *options, interval="50ms"):
        """Gives its ticks as they come. It must end when it is told to, whatever the GPUs are doing."""
        path = self.hwtally.folder / "samples.jsonl"
        path.unlink(missing_ok=True)
        with self.hwtally.start("record", "--root", self.root, "-e", metrics, "-i", interval, "-o", path, *options,
                                env=self.env) as process:
            try:
                yield Ticks(path, process)
                process.send_signal(signal.SIGINT)
                _, stderr = process.communicate(timeout=PATIENCE_SECONDS)
                assert process.returncode in (0, 128 + signal.SIGINT), stderr
            finally:
                process.kill()


class Ticks:
    def __init__(self, path, process):
        self.path, self.process = path, process
        self.seen = []

    def finished(self):
        ticks = {}
        for line in (self.path.read_text() if self.path.exists() else "").split("\n")[:-1]:
            row = json.loads(line)
            if "time" in row["scope"]:
                ticks.setdefault(row["scope"]["time"], []).append(row)
        return list(ticks.values())[:-1]

    def until(self, is_wanted):
        """The next tick of which that is true, by metric and GPU."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and self.process.poll() is None:
            for rows in self.finished()[len(self.seen):]:
                self.seen.append(by_gpu(rows))
                if is_wanted(self.seen[-1]):
                    for row in rows:
                        VALIDATORS["value"].validate(row)
                    return self.seen[-1]
            time.sleep(0.02)
        self.process.kill()
        raise AssertionError(f"no such tick; the last was {self.seen[-1:]}\n{self.process.communicate()[1]}")

    def until_status(self, metric, *statuses):
        """`statuses` has one for each GPU."""
        return self.until(lambda tick: tuple(tick[metric, gpu]["status"] for gpu in range(len(statuses))) == statuses)

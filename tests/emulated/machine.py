"""An arm64 machine in QEMU: Debian's kernel on an emulated PMU with six general counters and one for cycles.

A cycle is 1 ns there, every instruction takes equally long, and counts are exact.
It needs no KVM, network, disk or root.
"""
import json
import os
import select
import signal
import subprocess
import time
from dataclasses import dataclass
from statistics import median

from harness import VALIDATORS, totals

SLOTS = 6
MOST_BEFORE_MAIN = 20_000  # instructions of the C library around a static program
MOST_OF_OUR_OWN = 1000  # instructions that a begin and an end may add to a count
SHORTCUTS, NO_SHORTCUTS, MULTIPLEX = 0, 0x20, 0x2  # flags of a query
TIMEOUT_SECONDS = 600
READY = b"\nready for requests\n"


@dataclass(frozen=True)
class Setup:
    cpu: str = "cortex-a57"
    paranoid: int = 2
    user_access: int = 1
    shift: int = 0  # an instruction takes 2**shift ns of the guest's time


class Machine:
    def __init__(self, image, setup):
        self.setup = setup
        self.received = b""
        # Only with -icount does QEMU count instructions, and only with one CPU exactly.
        # setpriv ends it if the tests are killed, since an idle guest spins.
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "qemu-system-aarch64", "-accel", "tcg", "-machine", "virt",
             "-cpu", setup.cpu, "-smp", "1", "-m", "256", "-icount", f"shift={setup.shift},sleep=off",
             "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
             "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
             "-kernel", image.kernel, "-initrd", image.initramfs,
             "-append", "console=ttyAMA0 loglevel=1 panic=-1 nokaslr norandmaps nowatchdog cryptomgr.notests "
                        f"sysctl.kernel.perf_event_paranoid={setup.paranoid} "
                        f"sysctl.kernel.perf_user_access={setup.user_access}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.receive_through(READY)
        self.qemu.send_signal(signal.SIGSTOP)

    def is_on(self):
        return self.qemu.returncode is None

    def switch_off(self):
        with self.qemu:
            self.qemu.kill()

    def wait_until(self, has_arrived):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not has_arrived():
            is_readable = select.select([self.qemu.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            more = os.read(self.qemu.stdout.fileno(), 65536) if is_readable else b""
            if not more:
                self.switch_off()
                raise RuntimeError(f"the guest {'ended' if is_readable else 'hung'} after {self.received[-2000:]!r}")
            self.received += more

    def receive(self, size):
        self.wait_until(lambda: len(self.received) >= size)
        taken, self.received = self.received[:size], self.received[size:]
        return taken.decode(errors="replace")

    def receive_through(self, end):
        self.wait_until(lambda: end in self.received)
        return self.receive(self.received.index(end) + len(end))

    def run(self, uid, command):
        """The other end is guest/init.c."""
        self.qemu.send_signal(signal.SIGCONT)
        self.qemu.stdin.write((f"{uid} {len(command)}\n" + "".join(f"{word}\0" for word in command)).encode())
        status, out_size, err_size = map(int, self.receive_through(b"\n").split())
        result = subprocess.CompletedProcess(command, status, self.receive(out_size), self.receive(err_size))
        self.qemu.send_signal(signal.SIGSTOP)
        return result


class Login:
    """One user of a machine."""

    def __init__(self, machine, uid):
        self.machine = machine
        self.uid = uid

    def run(self, *command, status=0):
        result = self.machine.run(self.uid, command)
        assert result.returncode == status, result.stderr
        return result

    def json(self, verb, *arguments, under=(), status=0):
        """The document of `hwtally VERB ARGUMENTS...`, checked against the schema."""
        result = self.run(*under, "hwtally", verb, "--format", "json", *arguments, status=status)
        document = json.loads(result.stderr if verb == "stat" else result.stdout)
        VALIDATORS[verb].validate(document)
        return document

    def stat(self, *arguments, **more):
        return totals(self.json("stat", *arguments, **more))

    def list(self, *arguments, **more):
        return {metric["name"]: metric for metric in self.json("list", *arguments, **more)["metrics"]}

    def doctor(self, **more):
        return {finding["subject"]: finding for finding in self.json("doctor", **more)["findings"]}

    def measure_self(self, scenario, flags, metrics, *lengths, under=()):
        """The results of guest/measure_self.c."""
        output = self.run(*under, "measure_self", scenario, flags, metrics, *lengths).stdout
        return [json.loads(line) for line in output.splitlines()]

    def usual_surpluses(self, flags, names, lengths):
        """For each name, the set of what its counts have beyond the lengths of their loops.

        Each is the median of five, as a switch of tasks sends the library down a path of another length."""
        results = self.measure_self("loops", flags, ",".join(names), *[n for n in lengths for _ in range(5)])
        assert {result[name]["status"] for result in results for name in names} == {"ok"}
        return {name: {median(result[name]["value"] for result in results[5 * i:5 * i + 5]) - length
                       for i, length in enumerate(lengths)} for name in names}


def instruction_events(count, modifier=":u"):
    """Events that all count instructions, yet each need a slot: the kernel ignores a raw code's bits above 16."""
    return [f"r{number:x}0008{modifier}" for number in range(1, count + 1)]

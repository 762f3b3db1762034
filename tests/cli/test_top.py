"""`hwtally top` in tmux, on trees of our own and the stand-in NVML. Every wait is for something on the screen."""
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from fake_gpus import PATIENCE_SECONDS, FakeGpus, address

PAGE = os.sysconf("SC_PAGE_SIZE")
TICKS = os.sysconf("SC_CLK_TCK")
MIB, GIB = 2**20, 2**30
FIRST_NAMESPACE, CONTAINER = 4026531836, 4026532999
# The first `read` lets a test type ahead. Ctrl-C reaches the shell too.
WRAPPER = """trap : INT; read go; stty -g >modes-before; sh -c 'echo $$ >pid; exec "$@"' sh "$@"; status=$?
stty -g >modes-after; printf "status $status."; exec sleep 600"""


def wait_until(is_true, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := is_true()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.02)
    return result


class Terminal:
    """A tmux server of its own, run by the user of `hwtally`."""

    def __init__(self, hwtally):
        self.hwtally = hwtally

    def tmux(self, *arguments, check=True):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", "tmux", *map(str, arguments)], check=check,
                              capture_output=True, encoding="utf-8",
                              **self.hwtally.popen_arguments({"LANG": "C.UTF-8", "SHELL": "/bin/sh"})).stdout

    def open(self, *command, size=(80, 24), env=None):
        settings = [f"{name}={value}" for name, value in {"TERM": "screen-256color", **(env or {})}.items()]
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "env", *settings, *command)

    def top(self, *arguments, ahead=(), **more):
        self.open("sh", "-c", WRAPPER, "sh", self.hwtally.path, "top", "-i", "100ms", *arguments, **more)
        self.press("Enter", *ahead)
        return self

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_for(self, *patterns):
        """The first screen that has them all."""
        def matching():
            screen = self.screen()
            return all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns) and screen
        return wait_until(matching, lambda: f"{patterns} are not all on\n{self.screen()}")

    def pid(self):
        return int((self.hwtally.folder / "pid").read_text())

    def is_as_it_was(self):
        return self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") == "0 1 0\n"

    def ends(self, status=0):
        screen = self.wait_for(r"status \d+\.")
        assert f"status {status}." in screen
        assert self.is_as_it_was()
        assert (self.hwtally.folder / "modes-before").read_text() == (self.hwtally.folder / "modes-after").read_text()
        return screen

    def close(self):
        """Nothing may write to the folder once it is being removed."""
        self.tmux("kill-server", check=False)
        if (self.hwtally.folder / "pid").exists():
            wait_until(lambda: not os.path.exists(f"/proc/{self.pid()}/exe"))

    def quit(self):
        self.press("q")
        self.ends()


@pytest.fixture
def terminals():
    opened = []
    yield lambda hwtally: opened.append(Terminal(hwtally)) or opened[-1]
    for terminal in opened:
        terminal.close()


class Machine(FakeGpus):
    def __init__(self, hwtally, terminals, script="gpus=0", cpus=2, namespace=FIRST_NAMESPACE):
        super().__init__(hwtally, script, own_proc=True)
        self.terminal = terminals(hwtally)
        self.write("sys/devices/system/cpu/online", f"0-{cpus - 1}")
        self.write("proc/meminfo", "MemTotal: 16777216 kB\nMemFree: 1 kB\nMemAvailable: 12582912 kB\n"
                                   "SwapTotal: 4096 kB\nSwapFree: 1024 kB")
        self.write("proc/self/ns/mnt", "")
        (self.root / "proc/self/ns/pid").symlink_to(f"pid:[{namespace}]")
        self.set_cpus([(0, 0)] * cpus)

    def set_cpus(self, ticks):
        """For each, the time that it was busy and idle."""
        lines = [("", tuple(map(sum, zip(*ticks)))), *enumerate(ticks)]
        self.write("proc/stat", "\n".join(f"cpu{cpu} {busy} 0 0 {idle} 0 0 0 0 0 0" for cpu, (busy, idle) in lines))

    def set_process(self, pid, name, ticks=0, resident=MIB, uid=1000, started=5):
        fields = f"S 1 1 1 0 -1 0 9 9 9 9 {ticks - ticks // 4} {ticks // 4} 77 77 20 0 1 0 {started} 9"
        self.write(f"proc/{pid}/status", f"Name:\tx\nUid:\t7\t{uid}\t7\t7")
        self.write(f"proc/{pid}/statm", f"99999999 {resident // PAGE} 1 1 0 1 0")
        path = self.root / f"proc/{pid}/stat"
        name = name if isinstance(name, bytes) else name.encode()
        path.write_bytes(b"%d (%s) %s 3 0\n" % (pid, name, fields.encode()))
        path.chmod(0o644)

    def top(self, *arguments, env=None, **more):
        return self.terminal.top("--root", self.root, *arguments, env={**self.env, **(env or {})}, **more)

    def two_samples(self, change, *arguments, pause=0.06, **more):
        """The screens of the first sample, and of the one after `change`."""
        first = self.top("-n", 2, *arguments, ahead=["p"], **more).wait_for("PAUSED")
        paused_at = time.monotonic()
        change()
        time.sleep(pause)  # processes are not read again within 50 ms
        self.paused_for = time.monotonic() - paused_at
        self.terminal.press("p")
        return first, self.terminal.ends()


def has_line(screen, words):
    return f" {words} " in "\n".join(f" {' '.join(line.split())} " for line in screen.splitlines())


def in_order(*names):
    """A pattern for the whole of the process table."""
    return r"NAME.*\n" + "".join(rf".* {name}\n" for name in names) + r"\n"


# ---- Values ----

def test_cpus_memory_and_the_container(anyone, terminals):
    machine = Machine(anyone, terminals)
    for path, text in {
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": 1000000,
        "sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq": 4000000,
        "sys/class/hwmon/hwmon0/name": "coretemp", "sys/class/hwmon/hwmon0/temp1_input": 61000,
        "proc/self/cgroup": "0::/app", "proc/self/mountinfo": "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
        "sys/fs/cgroup/app/cpu.max": "150000 100000", "sys/fs/cgroup/app/memory.max": 2 * GIB,
        "sys/fs/cgroup/app/cpu.stat": "usage_usec 0\nnr_periods 0\nnr_throttled 0\nthrottled_usec 0",
        "sys/fs/cgroup/app/memory.current": 600 * MIB, "sys/fs/cgroup/app/memory.stat": f"inactive_file {100 * MIB}",
    }.items():
        machine.write(path, text)

    def work():
        machine.set_cpus([(100, 0), (20, 80)])
        machine.write("sys/fs/cgroup/app/cpu.stat", "usage_usec 0\nnr_periods 8\nnr_throttled 2\nthrottled_usec 9")
    first, second = machine.two_samples(work)
    assert has_line(first, "-- 2.500 GHz power n/a 61 C 4.000 GiB / 16.00 GiB") and has_line(first, "0 -- 1 --")
    assert has_line(second, "60.0% 2.500 GHz") and has_line(second, "swap 3.000 MiB")
    assert re.search(r"0 ▄+ 100.0% +1 ▄{5}▖·{21}  20.0%", second)
    assert has_line(second, "Container 0 / 1.500 CPUs throttled 25.0% 500.0 MiB / 2.000 GiB")


def test_a_process_has_a_share_only_once_it_was_seen_twice(anyone, terminals):
    machine = Machine(anyone, terminals)
    for pid, name in {10: "worker", 11: "idler", 12: "first", 14: "ender"}.items():
        machine.set_process(pid, name, ticks=500, resident=pid * MIB)

    def work():
        machine.set_process(10, "worker", ticks=500 + TICKS // 5, resident=3 * GIB, uid=0)
        machine.set_process(12, "heir", ticks=900, started=6)
        machine.set_process(13, "newcomer", ticks=900)
        machine.write("proc/15/stat", "15 (torn) S 1 1")
        shutil.rmtree(machine.root / "proc/14")
    began = time.monotonic()
    first, second = machine.two_samples(work, pause=0.5)
    longest = time.monotonic() - began
    assert has_line(first, "10 1000 -- 10.00 MiB worker") and "Container" not in first
    assert 20 / longest <= float(re.search(r"10 0 +([\d.]+)% +3.000 GiB +worker", second)[1]) <= 20 / machine.paused_for
    assert has_line(second, "11 1000 0.0% 11.00 MiB idler") and has_line(second, "12 1000 -- 1.000 MiB heir")
    assert has_line(second, "13 1000 -- 1.000 MiB newcomer") and has_line(second, "15 ? failed failed torn")
    assert "ender" not in second


def test_this_machine(anyone, terminals):
    terminal = terminals(anyone).top(size=(100, 60))
    user = subprocess.check_output(["id", "-un", str(anyone.uid or os.geteuid())], text=True)[:8].strip()
    total = int(re.search(r"MemTotal: +(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    screen = terminal.wait_for(r"^\d+\.\d%", "q quit")
    number, unit = re.search(r"iB / ([\d.,]+) ([MGT])iB", screen).groups()
    assert float(number.replace(",", "")) * 1024 ** ("MGT".index(unit) + 2) == pytest.approx(total, rel=1e-3)
    terminal.tmux("resize-window", "-x", 100, "-y", 1000)
    terminal.wait_for(rf"^ *{terminal.pid()} {re.escape(user)}\S* +\d+\.\d% +[\d.]+ MiB .* hwtally$")
    terminal.quit()


def test_the_users_metrics(hwtally, terminals):
    machine = Machine(hwtally, terminals)
    _, screen = machine.two_samples(lambda: machine.set_cpus([(3 * TICKS, 0), (0, TICKS)]), "-e",
                                    "cpu.time.user,cpu.power", "--define", "half=mem.total / 2",
                                    "--define", "odd=mem.total * mem.total / mem.used / cpu.time.user / cpu.time.user",
                                    size=(80, 40))
    assert re.search(r"^cpu.time.user +3.000 s +█$", screen, re.MULTILINE)
    assert re.search(r"^half +8,589,934,592 +█ *█$", screen, re.MULTILINE)
    assert has_line(screen, "odd 7,635,497,415 bytes / second^2")
    assert re.search(r"^cpu.power +unsupported$", screen, re.MULTILINE)


def test_the_users_gpu_metrics_have_a_line_for_each_gpu(hwtally, terminals):
    terminal = Machine(hwtally, terminals, "gpus=2 energy=e3 1:fan=e3").top("-e", "gpu.energy,gpu.fan_speed")
    terminal.wait_for(r"^gpu.energy, GPU 1 +~[\d.]+ J +~(99|100|101) W", "^gpu.fan_speed, GPU 0 +30 /s",
                      "^gpu.fan_speed, GPU 1 +unsupported$")


def test_a_partial_value_is_marked_and_explained(hwtally, terminals):
    machine = Machine(hwtally, terminals)
    machine.write("sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", 1000000)
    machine.write("sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", "garbage")
    terminal = machine.top(size=(80, 50))
    terminal.wait_for(r"1.000 GHz\*  power n/a")
    terminal.press("w")
    terminal.wait_for("^partial: cpu.clock$", "^unsupported: cpu.power\n.*RAPL", "no GPU was found")
    terminal.press("?")
    terminal.wait_for("^Help", r"^12\* +partial")
    terminal.press("Escape")
    terminal.wait_for("^CPU")
    terminal.quit()


# ---- GPUs ----

def test_gpus_and_their_processes(anyone, terminals):
    machine = Machine(anyone, terminals, f"gpus=3 0:compute=20/{5 * GIB}/30,99/{MIB}/1 2:compute=20/{GIB}/70 "
                                         f"2:busy=100 2:used={40 * GIB} 2:reasons=4 2:power=654000")
    machine.set_process(20, "train")
    machine.set_process(21, "shell")
    terminal = machine.top("--gpu", "0,2")
    screen = terminal.wait_for(r"20 1000 +0.0% +1.000 MiB +2 +70.0% +1.000 GiB +train\n"
                               r" +20 1000 +0.0% +1.000 MiB +0 +30.0% +5.000 GiB +train\n"
                               r" +99 \? +-- +-- +0 +1.0% +1.000 MiB +\(not in /proc\)\n"
                               r" +21 1000 +0.0% +1.000 MiB +shell$",
                               "^GPU 0  Stand-in H100 ─+ throttled: no", "^GPU 2 .* throttled: power .* 0000:21:00.0",
                               "^40.0%  1.500 GHz  100 W / 700 W  55 C +1.000 GiB / 80.00 GiB",
                               "^100.0%  1.500 GHz  654 W / 700 W  55 C +40.00 GiB / 80.00 GiB\n"
                               r"100%│.*███ +100%│\n.*███ +│.*▄▄▄\n.*███ +0│.*███")
    assert "GPU 1" not in screen
    terminal.quit()


def test_the_hosts_ids_get_no_local_name(hwtally, terminals):
    machine = Machine(hwtally, terminals, f"compute=20/{GIB}/30,4711/{MIB}/5", namespace=CONTAINER)
    machine.set_process(20, "bystander")
    terminal = machine.top(size=(100, 24))
    terminal.wait_for(r"20 \? +n/a +n/a +0 +30.0% +1.000 GiB +\(other PID namespace\)",
                      r"20 1000 +0.0% +1.000 MiB +bystander")


def test_a_sleeping_gpu_is_left_asleep(hwtally, terminals):
    machine = Machine(hwtally, terminals, "gpus=1")
    machine.plug(address(0), power="suspended")
    terminal = machine.top()
    terminal.wait_for(r"^GPU 0.*\nasleep +asleep\n(.*│ +.*│\n){4}", "█{4}$")
    assert machine.calls() == []
    machine.set_power(address(0), "active")
    terminal.wait_for("^40.0%  1.500 GHz")


def test_a_hung_gpu_leaves_a_gap_and_stops_nothing(hwtally, terminals):
    machine = Machine(hwtally, terminals, "gpus=8 busy=100")
    terminal = machine.top(size=(300, 18))
    terminal.wait_for(r"^  3 .*100.0%.*█")
    machine.change("3:all=hang")
    terminal.wait_for(r"^  3 \S+ H100 +failed [ █]*█ {5,}failed[ ▁]+( +failed){4}$", r"NAME +0/0\*")
    machine.change("3:all=hang 4:busy=0")
    terminal.wait_for(r"^  4 .* 0.0% .*___")
    machine.change("3:busy=50")
    terminal.wait_for(r"^  3 .* 50.0% .* ▄")
    machine.change("3:all=hang")
    terminal.wait_for(r"^  3 .*failed")
    terminal.quit()


def test_a_pause_leaves_a_gap(hwtally, terminals):
    terminal = Machine(hwtally, terminals).top(size=(600, 24), ahead=["p"])
    frozen = terminal.wait_for("PAUSED", "0│ +█$")
    time.sleep(0.45)
    assert terminal.screen() == frozen
    terminal.press("Space")
    terminal.wait_for("0│ +█ {3,}█[ █]*$", "every 0.1 s")


@pytest.mark.parametrize("name", ["amd-rx6900xt", "composite-i915-nvidia-asleep"])
def test_captured_machines(optimised, terminals, reference_data, name):
    subprocess.run(["tar", "xzf", reference_data / "telemetry/machines.tar.gz", f"machines/{name}"],
                   cwd=optimised.folder, check=True)
    root = optimised.folder / "machines" / name
    terminal = terminals(optimised).top("--root", root, size=(100, 40))
    for gpu in json.loads((root / "expected.json").read_text())["gpus"]:
        if gpu["runtime_status"] == "suspended":
            figures = "asleep +asleep$"
        elif gpu["driver"] == "amdgpu":
            figures = (f"{gpu['busy_percent']:.1f}%  {gpu['core_clock_hz'] / 1e6:.1f} MHz  {gpu['power_w']:.0f} W / "
                       f"{gpu['power_limit_w']:.0f} W  {gpu['temperature_c']:.0f} C +"
                       f"{gpu['vram_used_bytes'] / MIB:.1f} MiB / {gpu['vram_total_bytes'] / GIB:.2f} GiB$")
        else:
            figures = f".*  {gpu['core_clock_hz'] / 1e6:.1f} MHz  power n/a"
        terminal.wait_for(f"{gpu['pci_address']}\n{figures}")


# ---- Layout and keys ----

def test_256_cpus_and_8_gpus_in_80x24(hwtally, terminals):
    machine = Machine(hwtally, terminals, "gpus=8", cpus=256)
    for pid in range(1, 9):
        machine.set_process(pid, "rank")
    _, screen = machine.two_samples(
        lambda: machine.set_cpus([{9: (100, 0), 255: (50, 50)}.get(cpu, (0, 100)) for cpu in range(256)]))
    idle = "_" * 8
    assert has_line(screen, " ".join(["0-63", idle, "_█______", *[idle] * 6]))
    assert has_line(screen, " ".join(["192-255", *[idle] * 7, "_______▄"]))
    assert screen.count("Stand-in") == 8 and screen.count("rank") >= 4


def test_many_gpus_get_a_line_each(hwtally, terminals):
    terminal = Machine(hwtally, terminals, f"gpus=8 7:used={70 * GIB} 7:reasons=32").top()
    terminal.wait_for(r"^  0 Stand-in.* 40.0% .*▃ 1.000 GiB .*▁ 1.500 GHz  100 W   55 C     no$",
                      r"^  7 Stand-in.* 40.0% .*▃ 70.00 GiB .*▇ 1.500 GHz  100 W   55 C   heat$")


def test_a_cell_for_several_cpus_has_the_busiest(hwtally, terminals):
    machine = Machine(hwtally, terminals, cpus=512)
    _, screen = machine.two_samples(lambda: machine.set_cpus([(9, 0) if cpu == 3 else (0, 9) for cpu in range(512)]))
    assert has_line(screen, "0-127 _█______") and has_line(screen, "384-511 ________")


def test_resizing_never_cuts_a_number(hwtally, terminals):
    machine = Machine(hwtally, terminals, f"gpus=8 compute=7/{GIB}/30", cpus=64)
    machine.set_process(7, "train")
    terminal = machine.top("-e", "@mem")
    terminal.wait_for("q quit")
    for width, height in [(1, 1), (500, 150), (14, 5), (40, 10), (57, 13), (3, 90), (130, 11), (200, 50), (80, 24)]:
        terminal.tmux("resize-window", "-x", width, "-y", height)
        if width >= 40:
            screen = terminal.wait_for(rf"\A(.*\n){{{height - 1}}}(?=q quit).{{{width - 8}}}\d\d:\d\d:\d\d\n\Z",
                                       "4.000 GiB")
            assert not re.search(r"1\.5(?!00 GHz)|1\.0(?!00 [MG]iB)", screen)
        elif width == 14:
            terminal.wait_for(r"\ACPU --\nMemory\nGPU 0 40.0%")
    terminal.press("1", "2")
    terminal.wait_for(r"\AMetrics ─+\n", "^mem.energy")
    terminal.quit()


def test_sorting_and_scrolling(hwtally, terminals):
    machine = Machine(hwtally, terminals, f"compute=1/{GIB}/10,3/{MIB}/90")
    for pid, name, size in [(1, "beta", 2), (2, "Gamma", 9), (3, "alpha", 1)]:
        machine.set_process(pid, name, resident=size * MIB)
    terminal = machine.top()
    terminal.wait_for(in_order("alpha", "beta", "Gamma"), "▼BUSY")
    for key, heading, names in [("v", "▼GPU MEM", "beta alpha Gamma"), ("r", "▲GPU MEM", "alpha beta Gamma"),
                                ("m", "▼RESIDENT", "Gamma beta alpha"), ("n", "▲NAME", "alpha beta Gamma"),
                                (">", "▲PID", "beta Gamma alpha")]:
        terminal.press(key)
        terminal.wait_for(heading, in_order(*names.split()))
    for pid in range(4, 51):
        machine.set_process(pid, f"p{pid}")
    terminal.wait_for(r"\d/50")
    for keys, pattern in [(["Down", "j"], r"NAME.*\n.*alpha"), (["End", "Down"], r"50/50(.|\n)*p50\nq quit"),
                          (["Up"], r"p49\nq quit"), (["Home", "k"], r"NAME.*\n.*beta")]:
        terminal.press(*keys)
        terminal.wait_for(pattern)
    terminal.quit()


def test_names_stay_text(hwtally, terminals):
    machine = Machine(hwtally, terminals, "name=\033[31mred")
    names = {b"\033]2;x\007\n": r"\x1b]2;x\x07\x0a", b"a) R (b": "a) R (b", b"\xe8\xa8(\xc2\x9b": r"\xe8\xa8(\xc2\x9b",
             "é\u202e".encode(): r"é\xe2\x80\xae", ("訓練" * 6).encode(): "訓練" * 4 + "…"}
    for pid, name in enumerate(names, 1):
        machine.set_process(pid, name)
    machine.top().wait_for(in_order(*map(re.escape, names.values())), r"^GPU 0  \\x1b\[31mred ─+ throttled: no  Memory")


# ---- The terminal ----

def test_other_locales_get_ascii(hwtally, terminals):
    machine = Machine(hwtally, terminals, "busy=100")
    machine.set_process(1, "é")
    assert machine.top(env={"LC_ALL": "C"}).wait_for(r"100%\|.*###", r"\\xc3\\xa9", "vBUSY").isascii()


@pytest.mark.parametrize("no_colour, colours", [("", {32, 35}), ("1", set())])
def test_colours(optimised, terminals, no_colour, colours):
    terminal = Machine(optimised, terminals, "gpus=1").top(env={"NO_COLOR": no_colour})
    terminal.wait_for("40.0%", "q quit")
    codes = {int(code) for codes in re.findall(r"\033\[([\d;]+)m", terminal.screen("-e")) for code in codes.split(";")}
    assert {code for code in codes if code >= 30} - {39, 49} == colours


@pytest.mark.parametrize("how", ["C-c", "F10", signal.SIGTERM])
def test_the_terminal_is_given_back(anyone, terminals, how):
    terminal = Machine(anyone, terminals).top()
    terminal.wait_for("q quit")
    assert not terminal.is_as_it_was()
    terminal.press(how) if isinstance(how, str) else os.kill(terminal.pid(), how)
    assert "q quit" not in terminal.ends()


def test_suspending_and_resuming(hwtally, terminals):
    machine = Machine(hwtally, terminals)
    terminal = machine.terminal
    terminal.open("bash", "--norc", "-b", "+o", "history", env={"PS1": "$ "})
    terminal.press(shlex.join([str(hwtally.path), "top", "-i", "100ms", "--root", "root"]), "Enter")
    terminal.wait_for("q quit")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    assert terminal.is_as_it_was()
    terminal.press("clear; bg; sleep 0.3; jobs", "Enter")
    assert "q quit" not in terminal.wait_for("Running")
    terminal.press("fg", "Enter")
    terminal.wait_for("q quit", "^CPU")
    terminal.press("?")
    terminal.wait_for("^Help")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    terminal.press("kill %1", "Enter")
    terminal.wait_for("Done")
    assert terminal.is_as_it_was()


def test_it_ends_with_its_terminal_even_without_a_signal(hwtally):
    master, slave = os.openpty()
    with hwtally.start("top", "-i", "1h", stdin=slave, stdout=slave, env={"TERM": "xterm"},
                       start_new_session=True) as process:
        try:
            os.close(slave)
            seen = b""
            while b"quit" not in seen:
                seen += os.read(master, 4096)
            os.close(master)
            assert process.wait(PATIENCE_SECONDS) == 0, process.stderr.read()
        finally:
            process.kill()


@pytest.mark.parametrize("env, cause", [
    ({"TERM": "no-such-type"}, "'no-such-type' is not known"), ({"TERM": "dumb"}, "cannot move its cursor"),
    ({}, "TERM is not set"), ({"TERM": "xterm", "HWTALLY_NCURSES_LIBRARY": "/nowhere.so"}, "/nowhere.so"),
    ({"TERM": "xterm", "HWTALLY_NCURSES_LIBRARY": "libm.so.6"}, "undefined symbol")])
def test_without_a_screen_it_points_to_record(optimised, env, cause):
    """Not sanitized, since ncurses itself leaks when it refuses a type."""
    master, slave = os.openpty()
    with open(master), open(slave):
        message = optimised.fails("top", status=2, stdout=slave, env=env)
    assert cause in message and "`hwtally record`" in message


@pytest.mark.parametrize("arguments, cause", [
    ([], "not a terminal"), (["-i", "0"], "-i cannot be '0'"), (["-i", "10ms"], "100 ms"), (["-n", "0"], "-n cannot"),
    (["-e", "cpu.bussy"], "cpu.busy"), (["--gpu", "77"], "77"), (["./app"], "record"), (["-o", "x"], "no option -o")])
def test_bad_calls(hwtally, arguments, cause):
    assert cause in hwtally.fails("top", *arguments, status=2, env={"TERM": "xterm"})


def test_no_other_command_loads_ncurses(optimised):
    loaded = optimised.run("record", "-n", 1, "--format", "csv", env={"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and "curses" not in loaded and "tinfo" not in loaded

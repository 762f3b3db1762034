"""A made-up machine: its sysfs under --root, and its PMUs in stand_ins/fake_pmu.c."""
import json
import os
from pathlib import Path

import pytest

CPUS = sorted(os.sched_getaffinity(0))[:2]
RAW = 4
CORE_FORMAT = {
    "format/event": "config:0-7", "format/umask": "config:8-15", "format/edge": "config:18", "format/inv": "config:23",
    "format/cmask": "config:24-31", "format/ldlat": "config1:0-15",
}
TOPDOWN_EVENTS = {
    "events/slots": "event=0x00,umask=0x4", "events/topdown-retiring": "event=0x00,umask=0x80",
    "events/topdown-be-bound": "event=0x00,umask=0x83",
}
ENCODING = ("type", "config", "config1", "config2", "bp_type", "exclude_user", "exclude_kernel")

needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
needs_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs libpfm4's x86 tables")


def real_paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


class FakeMachine:
    def __init__(self, hwtally, rules="", **settings):
        self.hwtally = hwtally
        self.root = hwtally.folder / "root"
        self.log = hwtally.folder / "opens.jsonl"
        self.env = {"LD_PRELOAD": str(hwtally.programs / "fake_pmu.so"), "FAKE_PMU_RULES": rules,
                    "FAKE_PMU_LOG": str(self.log), **settings}
        self.write("sys/devices/system/cpu/online", ",".join(map(str, CPUS)))
        self.write("proc/sys/kernel/perf_event_paranoid", settings.get("FAKE_PMU_PARANOID", real_paranoid()))
        self.add_pmu("software", 1, {})

    def write(self, path, text):
        umask = os.umask(0o022)
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")
        os.umask(umask)

    def add_pmu(self, name, pmu_type, files):
        for path, text in {"type": pmu_type, **files}.items():
            self.write(f"sys/bus/event_source/devices/{name}/{path}", text)
        return self

    def add_core(self, files=None):
        return self.add_pmu("cpu", RAW, {**CORE_FORMAT, **(files or {})})

    def json(self, verb, *arguments, **more):
        return self.hwtally.json(verb, "--root", self.root, *arguments, env=self.env, **more)

    def stat(self, *arguments, **more):
        return self.hwtally.stat("--root", self.root, *arguments, env=self.env, **more)

    def list(self, *arguments):
        return self.hwtally.list("--root", self.root, *arguments, env=self.env)

    def refuses(self, name):
        return self.hwtally.fails("stat", "--root", self.root, "-e", name, "--", "true", status=125, env=self.env)

    def take_opens(self):
        """The events that were opened since the last call, without the dummies that test permissions."""
        opens = [json.loads(line) for line in self.log.read_text().splitlines()] if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return [event for event in opens if (event["type"], event["config"]) != (1, 9)]

    def encodings(self, names):
        """What `list` opens for each name, in order."""
        listed = self.list(",".join(names))
        assert [(name, metric["status"]) for name, metric in listed.items()] == [(name, "ok") for name in names]
        return [encoding(event) for event in self.take_opens()]


def encoding(event):
    return tuple(event[key] for key in ENCODING)


def findings(document):
    return {finding["subject"]: finding for finding in document["findings"] if finding["source"] == "perf"}

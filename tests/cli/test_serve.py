"""What `hwtally serve` shows, as promtool and Prometheus itself read it."""
import ctypes
import json
import os
import re
import subprocess
import urllib.parse
from contextlib import closing
from http.client import HTTPConnection

import pytest
import yaml
from pytest import approx

from fake_gpus import FakeGpus, address, uuid
from harness import ROOT
from serving import PATIENCE_SECONDS, eventually, serve, serve_gpus

MODES = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"]
SCRAPE_CONFIG = ROOT / "packaging" / "prometheus.yml"


def overwrite(path, text):
    """In place, since the server keeps the file open."""
    with open(path, "r+") as file:
        file.write(text + "\n")


def test_the_first_scrape_has_what_this_machine_has(anyone):
    with serve(anyone, interval="1h") as server:
        page = server.scrape()
    page.assert_clean()
    with open("/proc/meminfo") as meminfo:
        assert page.get("mem_total_bytes") == 1024 * int(meminfo.readline().split()[1])
    assert [labels for labels, _ in page.all("cpu_seconds_total")] == [{"mode": mode} for mode in MODES]
    assert 0 <= page.get("cpu_busy_ratio") <= 1
    assert all("gpu" in labels for labels, _ in page.all("metric_status", status="unsupported"))
    assert page.get("build_info", version=anyone.run("--version").stdout.split()[1]) == 1
    assert (page.get("samples_total"), page.get("sample_interval_seconds")) == (2, 3600)


def test_scrapes_take_no_samples(hwtally):
    machine = FakeGpus(hwtally)
    with serve_gpus(machine, interval="1h") as server:
        calls = machine.calls()
        pages = [server.scrape() for _ in range(5)]
        assert machine.calls() == calls
    ages = [page.get("sample_age_seconds") for page in pages]
    assert ages == sorted(set(ages))
    assert len({re.sub(r"age_seconds [\d.e-]+", "", page.text) for page in pages}) == 1


@pytest.mark.parametrize("per_cpu", [False, True])
def test_cpu_seconds_by_mode_add_up_once(hwtally, per_cpu):
    machine = FakeGpus(hwtally, "gpus=0", own_proc=True)
    machine.write("proc/stat", "\n".join(f"cpu{cpu} " + " ".join(["1000"] * 8) for cpu in ("", 0, 1)))
    with serve_gpus(machine, "-e", "cpu.time.*", *["--per", "cpu"] * per_cpu) as server:
        assert server.scrape().all("cpu_seconds_total") == []
        overwrite(machine.root / "proc/stat", "\n".join(
            f"cpu{cpu} " + " ".join(str(1000 + share * column) for column in range(1, 9))
            for cpu, share in (("", 300), (0, 100), (1, 200))))
        page = server.until(lambda page: page.all("cpu_seconds_total"))
        page.assert_clean()
        assert [sum(number for _, number in page.all("cpu_seconds_total", mode=mode)) for mode in MODES] == [
            3, 6, 9, 12, 15, 18, 21, 24]
        assert len(page.all("cpu_seconds_total")) == 8 * (1 + per_cpu)
        assert page.get("cpu_seconds_total", mode="steal", cpu=1) == (16 if per_cpu else None)
        assert sum(number for _, number in page.all("cpu_time_total_seconds_total")) == 108


def test_a_register_that_stands_still_is_not_a_rate_of_zero(optimised):
    machine = FakeGpus(optimised, "gpus=0")
    zone = "sys/class/powercap/intel-rapl:0"
    for name, text in {"name": "package-0", "energy_uj": 10**6, "max_energy_range_uj": 10**11}.items():
        machine.write(f"{zone}/{name}", text)
    with serve_gpus(machine, "-e", "cpu.energy") as server:
        overwrite(machine.root / zone / "energy_uj", "3000000")
        server.until(lambda page: page.get("cpu_energy_joules_total") == 2)
        assert server.until(lambda page: page.get("cpu_energy_joules_total") is None).status(
            "cpu.energy") == "not_counted"
        overwrite(machine.root / zone / "energy_uj", "8000000")
        assert server.until(lambda page: page.get("cpu_energy_joules_total") == 7).all("metric_gaps_total") == []


def test_gpus_have_labels_base_units_and_no_total(as_user):
    machine = FakeGpus(as_user, "gpus=3 1:fan=e3 1:busy=100 1:energy=e3")
    with serve_gpus(machine, "-e", "gpu.*", "--gpu", "0,1", interval="200ms") as server:
        page = server.until(lambda page: len(page.all("gpu_energy_joules_total")) == 2 == len(
            page.all("gpu_busy_ratio")))
    page.assert_clean()
    labels = [{"gpu": str(gpu), "pci": address(gpu), "uuid": uuid(gpu)} for gpu in (0, 1)]
    assert page.all("gpu_busy_ratio") == [(labels[0], 0.4), (labels[1], 1)]
    assert page.all("gpu_info") == [({**each, "name": "Stand-in H100"}, 1) for each in labels]
    assert [page.get(name, gpu=0) for name in ("gpu_clock_hertz", "gpu_power_watts", "gpu_memory_used_bytes")] == [
        1.5e9, 100, 2**30]
    assert page.all("gpu_fan_speed_per_second") == [(labels[0], 30)]
    assert [page.status("gpu.fan_speed", gpu=gpu) for gpu in (0, 1)] == ["ok", "unsupported"]
    assert [page.status("gpu.energy", gpu=gpu) for gpu in (0, 1)] == ["ok", "estimated"]


def test_a_gpu_hangs_and_its_counter_is_reset(hwtally):
    machine = FakeGpus(hwtally, "gpus=2 energy=900000000")
    with serve_gpus(machine) as server:
        server.until(lambda page: len(page.all("gpu_energy_joules_total")) == 2)
        machine.change("1:all=hang")
        server.until(lambda page: page.status("gpu.power", gpu=1) == "failed")
        server.after_samples(3)
        page = server.until(lambda page: page.get("gpu_energy_joules_total", gpu=0) and page.get("mem_used_bytes"))
        page.assert_clean()
        assert {name for name, labels, _ in page.series if labels.get("gpu") == "1"} == {
            "metric_status", "metric_gaps_total", "gpu_info"}
        machine.change("energy=0")
        server.after_samples(3)
        page = server.until(lambda page: len(page.all("gpu_energy_joules_total")) == 2)
        assert page.get("metric_gaps_total", metric="gpu.energy", gpu=0) >= 1
        machine.change("1:all=hang")
        server.until(lambda page: page.status("gpu.power", gpu=1) == "failed")
    for gpu in (0, 1):
        totals = [total for page in server.seen if (total := page.get("gpu_energy_joules_total", gpu=gpu))]
        assert totals == sorted(totals) and totals[-1] > totals[0]


def test_a_sleeping_gpu_is_left_alone(hwtally):
    machine = FakeGpus(hwtally)
    machine.plug(address(0), power="suspended")
    with serve_gpus(machine) as server:
        page = server.after_samples(1)
    assert (page.status("gpu.power", gpu=0), page.all("gpu_power_watts"), machine.calls()) == ("asleep", [], [])


def test_values_go_away_while_sampling_is_stalled(optimised):
    seize, interrupt, resume, detach = 0x4206, 0x4207, 7, 17
    ptrace = ctypes.CDLL(None).ptrace
    with serve_gpus(FakeGpus(optimised), "-e", "mem.total,gpu.power", interval="200ms") as server:
        pid = server.process.pid

        def stop_between_samples():
            ptrace(interrupt, pid, None, None)
            os.waitpid(pid, 0)
            with open(f"/proc/{pid}/syscall") as call:
                if not call.read().startswith("-1"):  # in a system call, so not in the middle of an update
                    return True
            ptrace(resume, pid, None, None)

        if ptrace(seize, pid, None, None):
            pytest.skip("needs ptrace")
        eventually(stop_between_samples)
        page = server.until(lambda page: page.get("mem_total_bytes") is None)
        assert page.status("mem.total") == "failed" and page.get("sample_age_seconds") > 3
        ptrace(detach, pid, None, None)
        assert server.until(lambda page: page.get("mem_total_bytes")).get("missed_ticks_total") >= 14


def test_a_process_is_served_until_it_ends(as_user):
    with subprocess.Popen(["sh", "-c", f"read go; {as_user.workload} touch 1000; read stop"], stdin=subprocess.PIPE,
                          **as_user.popen_arguments()) as process:
        with serve(as_user, "-p", process.pid, stop=None) as server:
            assert server.scrape().get("process_rss_bytes") > 0
            process.stdin.write(b"\n")
            process.stdin.flush()
            server.until(lambda page: page.get("page_faults_total") >= 1000)
            page = server.after_samples(3)
            page.assert_clean()
            assert 1000 <= page.get("page_faults_total") < 1500
            process.stdin.close()
            assert server.process.stderr.read() == f"Process {process.pid} has ended.\n"


NAMES = {
    "page-faults:u": "page_faults_u_total",
    "task-clock": "task_clock_seconds_total",
    "duration": "duration_seconds_total",
    "page-faults.per_second": "page_faults_per_second",
    "software/config=2/": "software_config_2_total",
    "/nvml{gpu#0}/gpu.power": "nvml_gpu_0_gpu_power_watts",
    "gpu.power.max": "gpu_power_max_watts",
}
DEFINITIONS = {
    "touched_bytes[bytes]=page-faults * 4096": "touched_bytes_total",
    "GpuShare[percent]=gpu.busy": "gpu_share_ratio",
    "wait.ms=mem.total / mem.total": "waitms",
    "kilobytes=mem.total / mem.total": "xkilobytes",
    "slots.count=mem.total / mem.total": "slots_count_value",
    "slots.total=mem.total / mem.total": "slots_total_value",
    "fewer=minor-faults - page-faults": "fewer",
}


def test_names_follow_the_conventions(hwtally):
    machine = FakeGpus(hwtally)
    machine.write("sys/bus/event_source/devices/software/type", 1)
    defines = [word for definition in DEFINITIONS for word in ("--define", definition)]
    expected = {*NAMES.values(), *DEFINITIONS.values()}
    with serve_gpus(machine, "-p", os.getpid(), "-e", ",".join(NAMES), *defines) as server:
        page = server.until(lambda page: not page.all("metric_status", status="failed"))
    page.assert_clean()
    assert expected - set(page.types) == set()
    assert {name for name in expected if page.types[name] == "counter"} == {
        name for name in expected if name.endswith("_total")}


def test_names_that_clash_stay_distinct(hwtally):
    names = ["a.b2", "a-b2", "a_b2", "build_info", "metric_status", "mem_total"]
    defines = [word for number, name in enumerate(names) for word in ("--define", f"{name}=mem.total * 0 + {number}")]
    with serve(hwtally, "-e", "mem.total", *defines) as server:
        page = server.scrape()
    page.assert_clean()
    served = {metric: name for name, metric in re.findall(r"^# HELP hwtally_(\w+) (\S+): ", page.text, re.M)}
    assert [page.get(served[name]) for name in names] == list(range(len(names)))
    assert served["mem.total"] == "mem_total_bytes" and len(set(served.values())) == len(names) + 1


def test_text_stays_text(hwtally):
    machine = FakeGpus(hwtally)
    machine.script.write_bytes('name=a"}\\n{é'.encode() + b"\xff\x1b[2J")
    catalog = hwtally.folder / "odd.yaml"
    catalog.write_text(json.dumps({"hwtally": 1, "metrics": [
        {"name": "odd", "formula": "mem.total", "description": 'one\\\nhwtally_forged 1\n"two"'}]}))
    with serve_gpus(machine, "--catalog", catalog, "-e", "odd,gpu.power") as server:
        page = server.scrape()
    page.assert_clean()
    assert page.all("gpu_info")[0][0]["name"] == 'a"}\\n{é\\xff\\x1b[2J'
    assert '# HELP hwtally_odd_bytes odd: one\\\\\\nhwtally_forged 1\\n"two"\n' in page.text


def test_every_metric_of_this_machine_at_once(optimised):
    names = [name for name, metric in optimised.list().items()
             if metric["status"] == "ok" and metric["block"] != "tracepoint" and ":" not in name]
    with serve(optimised, "-e", ",".join(f"`{name}`" for name in names), "--per", "cpu", interval="1h") as server:
        server.scrape().assert_clean()


def test_the_shipped_scrape_configuration():
    subprocess.run(["promtool", "check", "config", SCRAPE_CONFIG], check=True)


def test_prometheus_answers_a_rate_query(optimised):
    """The stand-in's energy counter grows by `watts` a second."""
    folder, machine = optimised.folder, FakeGpus(optimised, "gpus=2 0:watts=250 1:watts=50")
    config = yaml.safe_load(SCRAPE_CONFIG.read_text())
    config["scrape_configs"][0].update(scrape_interval="200ms", scrape_timeout="200ms")
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    (folder / "hwtally-targets").mkdir()
    log = folder / "prometheus.log"

    def query(port, expression):
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("GET", "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
            response = connection.getresponse()
            results = json.load(response)["data"]["result"] if response.status == 200 else []
        return {result["metric"]["gpu"]: float(result["value"][1]) for result in results}

    with serve_gpus(machine, "-e", "gpu.energy,gpu.power") as server, log.open("w") as errors:
        (folder / "hwtally-targets" / "all.yml").write_text(f"- targets: ['127.0.0.1:{server.port}']")
        with subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                               "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=errors) as prometheus:
            try:
                port = int(eventually(lambda: re.search(r'"Listening on" address=\S+:(\d+)', log.read_text()))[1])
                # A loaded machine can make the stand-in miss a sample, which spoils the windows that hold it.
                rate = 'rate(NAME{host="127.0.0.1"}[2s]) and NAME offset 2s'.replace(
                    "NAME", "hwtally_gpu_energy_joules_total")
                eventually(lambda: query(port, rate) == approx({"0": 250, "1": 50}, rel=0.03))
                machine.change("1:all=hang")
                eventually(lambda: query(port, "hwtally_gpu_power_watts") == {"0": 100})
            finally:
                prometheus.kill()

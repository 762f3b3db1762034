"""`hwtally serve` on a free loopback port, and its pages."""
import http.client
import re
import signal
import subprocess
import time
from contextlib import contextmanager

PATIENCE_SECONDS = 30
LABEL = r'(\w+)="((?:[^"\\]|\\.)*)"'


def eventually(attempt):
    """The first of its results that is true."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def unescape(text):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


class Page:
    """Names are without their `hwtally_`."""

    def __init__(self, text):
        self.text = text
        self.types = dict(re.findall(r"^# TYPE hwtally_(\w+) (\w+)$", text, re.M))
        self.series = []
        for line in text.split("\n")[:-1]:
            if not line.startswith("#"):
                name, labels, number = re.fullmatch(r"hwtally_(\w+)(?:\{(.*)\})? (-?\d[\d.e+-]*)", line).groups()
                labels = {key: unescape(value) for key, value in re.findall(LABEL, labels or "")}
                assert (name, labels) not in [known[:2] for known in self.series]
                self.series.append((name, labels, float(number)))

    def all(self, name, **wanted):
        return [(labels, number) for known, labels, number in self.series
                if known == name and all(labels.get(key) == str(value) for key, value in wanted.items())]

    def get(self, name, **wanted):
        found = self.all(name, **wanted)
        assert len(found) <= 1, found
        return found[0][1] if found else None

    def status(self, metric, **wanted):
        found = self.all("metric_status", metric=metric, **wanted)
        assert [number for _, number in found] in ([], [1])
        return found[0][0]["status"] if found else "ok"

    def assert_clean(self):
        result = subprocess.run(["promtool", "check", "metrics"], input=self.text, capture_output=True,
                                encoding="utf-8")
        assert (result.returncode, result.stdout + result.stderr) == (0, "")


class Server:
    def __init__(self, process):
        self.process = process
        match = re.fullmatch(r"Serving http://\[?(.*?)\]?:(\d+)/metrics\n", process.stdout.readline())
        assert match, process.communicate(timeout=PATIENCE_SECONDS)[1]
        self.host, self.port = match[1], int(match[2])
        self.seen = []

    def connect(self):
        return http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE_SECONDS)

    def request(self, method, path):
        connection = self.connect()
        connection.request(method, path)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def scrape(self):
        response = self.request("GET", "/metrics")
        assert response.status == 200
        self.seen.append(Page(response.text))
        return self.seen[-1]

    def until(self, is_wanted):
        return eventually(lambda: is_wanted(self.scrape()) and self.seen[-1])

    def after_samples(self, count):
        first = self.scrape().get("samples_total")
        return self.until(lambda page: page.get("samples_total") >= first + count)


@contextmanager
def serve(hwtally, *options, listen="127.0.0.1:0", interval="50ms", stop=signal.SIGTERM, **more):
    """It must end cleanly when it is told to, whatever its clients and GPUs are doing."""
    with hwtally.start("serve", "--listen", listen, "-i", interval, *options, **more) as process:
        try:
            yield Server(process)
            if stop:
                process.send_signal(stop)
                assert process.communicate(timeout=PATIENCE_SECONDS) == ("", "")
            assert process.wait(timeout=PATIENCE_SECONDS) == 0
        finally:
            process.kill()


def serve_gpus(machine, *options, **more):
    return serve(machine.hwtally, "--root", machine.root, *options, env=machine.env, **more)

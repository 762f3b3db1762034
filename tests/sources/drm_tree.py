"""Made-up GPUs and their clients, laid out as the kernel lays them out."""
import json
import os

from harness import totals

PCI = "0000:03:00.0"
VENDORS = {"amdgpu": 0x1002, "i915": 0x8086, "xe": 0x8086, "nvidia": 0x10de}


class Tree:
    def __init__(self, hwtally):
        self.hwtally = hwtally
        self.root = hwtally.folder / "root"
        self.changes = []
        self.write("sys/devices/system/cpu/online", "0")

    def folder(self, path):
        """Any user may change it, as the commands of the tests do."""
        umask = os.umask(0)
        (self.root / path).mkdir(parents=True, exist_ok=True)
        os.umask(umask)
        return self.root / path

    def write(self, path, content):
        file = self.folder(os.path.dirname(path)) / os.path.basename(path)
        file.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
        file.chmod(0o644)
        return file

    def link(self, path, target):
        (self.folder(os.path.dirname(path)) / os.path.basename(path)).symlink_to(target)

    def add_gpu(self, driver, files=(), pci=PCI, number=0, nodes=("card", "renderD"), chip=0xfffe, vendor=None,
                kind=0x030000):
        """Gives its folder. One without `pci` is a platform device."""
        device = f"sys/devices/pci0000:00/{pci}" if pci else f"sys/devices/platform/gpu.{number}"
        uevent = [f"DRIVER={driver}"] if driver else []
        if pci:
            vendor = vendor or VENDORS[driver]
            uevent += [f"PCI_CLASS={kind:X}", f"PCI_ID={vendor:04X}:{chip:04X}", f"PCI_SLOT_NAME={pci}"]
            for name, value in {"vendor": vendor, "device": chip, "class": kind}.items():
                self.write(f"{device}/{name}", f"{value:#06x}")
            self.link(f"sys/bus/pci/devices/{pci}", self.root / device)
        self.write(f"{device}/uevent", "\n".join(uevent))
        if driver:
            self.link(f"{device}/driver", f"../../../bus/pci/drivers/{driver}")
        for kind_of_node in nodes:
            node = f"{kind_of_node}{number + 128 * (kind_of_node == 'renderD')}"
            self.link(f"{device}/drm/{node}/device", f"../../../{os.path.basename(device)}")
            self.link(f"sys/class/drm/{node}", self.root / device / "drm" / node)
        for name, content in dict(files).items():
            self.write(f"{device}/{name}", content)
        return device

    def add_client(self, pid, text, fd=5, node="renderD128"):
        """Gives the path of its fdinfo."""
        self.link(f"proc/{pid}/fd/{fd}", f"/dev/dri/{node}")
        self.write(f"proc/{pid}/fdinfo/{fd}", text)
        return f"proc/{pid}/fdinfo/{fd}"

    def will_change(self, path, content):
        """At once, between the two ends of the next `read`."""
        self.changes.append(f"mv -f '{self.write(f'next/{len(self.changes)}', content)}' '{self.root / path}'")

    def read(self, metrics, script="true", **more):
        """The rows of GPU 0, by metric."""
        return self.read_all(metrics, script, **more)[0]

    def read_all(self, metrics, script="true", **more):
        script, self.changes = " && ".join([*self.changes, script]), []
        return read_gpus(self.hwtally, self.root, metrics, script, **more)


def read_gpus(hwtally, root, metrics, script="true", **more):
    """For each GPU's number, its plain rows by metric. Without a GPU the totals stand in."""
    document = hwtally.json("stat", *(["--root", root] if root else []), "-e", metrics, "--per", "gpu", "--", "sh",
                            "-c", script, **more)
    gpus = {}
    for row in document["values"]:
        if "gpu" in row["scope"] and "statistic" not in row:
            gpus.setdefault(row["scope"]["gpu"], {})[row["metric"]] = row
    return {number: {name: rows.get(name, total) for name, total in totals(document).items()}
            for number, rows in (gpus or {0: {}}).items()}


def record(hwtally, *arguments, **more):
    """The samples of GPU 0, by metric."""
    path, samples = hwtally.folder / "samples.jsonl", {}
    hwtally.run("record", "-i", "20ms", "-o", path, "--per", "gpu", *arguments, **more)
    for row in map(json.loads, path.read_text().splitlines()):
        if row["scope"].get("gpu") == 0 and "time" in row["scope"]:
            samples.setdefault(row["metric"], []).append(row)
    path.unlink()
    return samples


def until(condition):
    """Shell that waits, for 30 seconds at most."""
    return f"n=0; until {condition}; do n=$((n + 1)); [ $n -lt 1500 ] || exit 1; sleep 0.02; done"


def outcomes(rows):
    """Each metric's value if it is ok, and else its status."""
    return {name: row["value"] if row["status"] == "ok" else row["status"] for name, row in rows.items()}


def fdinfo(client, **keys):
    lines = [f"drm-{key.replace('_', '-')}:\t{value}" for key, value in keys.items()]
    return "\n".join(["pos:\t0", "flags:\t02100002", f"drm-client-id:\t{client}", *lines])

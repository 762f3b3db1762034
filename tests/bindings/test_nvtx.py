"""NVTX ranges are regions, in programs that know nothing of hwtally."""
import functools
import os
import subprocess
from pathlib import Path

import pytest

from building import build_program, by_region
from harness import ROOT, read_document, watched

HERE = Path(__file__).parent
HEADERS = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
HAS_HEADERS = (HEADERS / "nvtx3" / "nvToolsExt.h").exists()
needs_headers = pytest.mark.skipif(not HAS_HEADERS, reason="needs NVTX's headers")
STORES = watched(0)


def annotated(hwtally, nvidia=HAS_HEADERS, links=False):
    flags = ["-isystem", HEADERS, "-DWITH_NVIDIA_HEADERS"] * nvidia + ["-DWITH_HWTALLY"] * links
    return build_program(hwtally, f"annotated-{nvidia}-{links}", "gcc", "-D_GNU_SOURCE", HERE / "annotated.c", *flags,
                         "-pthread", "-ldl", links=links)


class Run:
    def __init__(self, hwtally, steps, per="region", metrics=STORES, **variant):
        path = hwtally.folder / "run.json"
        words = steps.split() if isinstance(steps, str) else steps
        program = annotated(hwtally, **variant)
        printed = hwtally.run("stat", "--per", per, "-e", metrics, "-o", path, "--", program, *words)
        self.levels = [int(line) for line in printed.stdout.split()]
        self.document = read_document("stat", path)
        self.warnings = self.document.get("warnings", [])
        self.of = functools.partial(by_region, self.document)
        self.stores = self.of(STORES)


@pytest.mark.parametrize("nvidia", [False, pytest.param(True, marks=needs_headers)])
def test_every_form_of_push(anyone, nvidia):
    run = Run(anyone, """push a store 1 wpush é€😀 store 2 event c store 4 pop pop pop
                         domain lib event d store 8 wevent e store 16 registered f store 32 dpop dpop dpop
                         wdomain bibliothèque wregistered ü store 64 dpop""", nvidia=nvidia)
    assert run.stores == {"a": 7, "a/é€😀": 6, "a/é€😀/c": 4, "lib:d": 56, "lib:d/lib:e": 48, "lib:d/lib:e/lib:f": 32,
                          "bibliothèque:ü": 64}
    assert run.levels == [0, 1, 2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0, 0]
    assert run.warnings == []


def test_no_page_fault_of_ours_is_counted(optimised):
    long_names = "".join(f" push {str(i) * 1000}" for i in range(9))
    run = Run(optimised, f"push warm touch 1 pop push a touch 1000 push b touch 2000{long_names}" + " pop" * 11,
              metrics="page-faults")
    assert (run.of("page-faults")["a"], run.of("page-faults")["a/b"]) == (3000, 2000)


def test_ranges_of_two_domains_may_overlap(hwtally):
    run = Run(hwtally, """push all domain x event first store 1 domain y event second store 2 push third store 4
                          domain x dpop store 8 domain y dpop store 16 pop store 32 pop""")
    assert run.stores == {"all": 63, "all/x:first": 7, "all/x:first/y:second": 6, "all/x:first/y:second/third": 4,
                          "all/y:second": 8, "all/y:second/third": 8, "all/third": 16}
    assert run.levels == [0, 0, 0, 1, 0, 0, 1, 0]
    assert run.warnings == []


def test_a_pop_with_no_push_is_reported_and_ends_nothing(hwtally):
    run = Run(hwtally, "pop push a store 1 domain x dpop store 2 pop")
    assert (run.stores, run.levels) == ({"a": 3}, [-1, 0, -1, 0])
    warning, = run.warnings
    assert "2 times" in warning and "NVTX pop" in warning


def test_ranges_with_no_name(hwtally):
    run = Run(hwtally, ["push", "", *"store 1 pop null store 2 pop domain x blank store 4 dpop".split()])
    assert (run.stores, run.warnings) == ({"(unnamed)": 3, "x:(unnamed)": 4}, [])


def test_nesting_past_the_limit_keeps_the_rest_exact(hwtally):
    run = Run(hwtally, "push r " * 300 + "store 1 " + "pop " * 299 + "store 2 pop push after store 4 pop")
    assert run.stores == {"r": 3, "after": 4, **{"r" + "/r" * depth: 1 for depth in range(1, 256)}}
    assert run.levels == [*range(300), *reversed(range(300)), 0, 0]
    warning, = run.warnings
    assert "limit of 256" in warning and "44 times" in warning


def test_long_names_stay_apart(hwtally):
    run = Run(hwtally, f"push {'n' * 20000}a store 1 pop push {'n' * 20000}b store 2 pop")
    assert sorted(run.stores.values()) == [1, 2]


def test_each_thread_has_stacks_of_its_own(hwtally):
    run = Run(hwtally, "threads 8 domain x registered work store 500 push inner store 25 pop dpop",
              per="process,thread,region")
    assert run.stores == {"x:work": 8 * 525, "x:work/inner": 8 * 25}
    assert [run.of(STORES, process=0, thread=thread)["x:work"] for thread in range(1, 9)] == [525] * 8
    assert run.levels == [0] * 32


def test_a_child_may_pop_what_its_parent_pushed(hwtally):
    run = Run(hwtally, "push before store 1 child push after store 2 pop pop", per="process,region")
    assert run.of(STORES, process=0) == {"before": 3, "before/after": 2}
    assert run.of(STORES, process=1) == {"after": 2}
    assert (run.levels, run.warnings) == ([0, 1, 1, 0, 1, 1, 0], [])


def test_ranges_and_our_own_regions_make_one_tree(hwtally):
    run = Run(hwtally, "begin a store 1 push b store 2 begin c store 4 end c pop end a", links=True)
    assert (run.stores, run.warnings) == ({"a": 7, "a/b": 6, "a/b/c": 4}, [])


@pytest.mark.parametrize("step, name, label", [
    ("name", "io-thread#3", "io-thread#3"), ("wname", "io-thread#3", "io-thread#3"), ("name", "loader", None),
    ("name", "x" * 100, None)])
def test_a_threads_name_may_be_its_label(hwtally, step, name, label):
    run = Run(hwtally, f"{step} {name} push a pop", per="thread,region")
    scopes = [row["scope"] for row in run.document["values"] if "thread" in row["scope"]
              and row["scope"].get("region") == "a"]
    assert {(scope.get("thread_label"), scope["thread_name"][:9]) for scope in scopes} == {(label, "annotated")}


def test_without_the_command(anyone):
    env = {"NVTX_INJECTION64_PATH": str(anyone.lib / "hwtally" / "libhwtally-nvtx.so")}
    command = [annotated(anyone), *"push a store 5 push b store 6 pop pop".split()]
    idle = subprocess.run(command, capture_output=True, text=True, **anyone.popen_arguments(env))
    assert (idle.stdout.split(), idle.stderr) == (["0", "1", "1", "0"], "")
    env.update(HWTALLY_METRICS=STORES, HWTALLY_OUTPUT="alone.json")
    subprocess.run(command, check=True, capture_output=True, **anyone.popen_arguments(env))
    assert by_region(read_document("stat", anyone.folder / "alone.json"), STORES) == {"a": 11, "a/b": 6}


def test_another_tool_keeps_the_variable(hwtally):
    result = hwtally.run("stat", "--per", "region", "--", "printenv", "NVTX_INJECTION64_PATH",
                         env={"NVTX_INJECTION64_PATH": "other.so"})
    assert result.stdout == "other.so\n" and "another tool has" in result.stderr


@needs_headers
def test_the_cpp_interface_and_a_library_with_its_own_nvtx(optimised):
    (optimised.folder / "plugin.c").write_text("""
        #include <nvtx3/nvToolsExt.h>
        int plugin(void) {
            nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event, .messageType = 1, .message.ascii = "plugin"};
            nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
            nvtxDomainRangePushEx(domain, &event);
            int level = nvtxDomainRangePop(domain);
            nvtxDomainDestroy(domain);
            return level;
        }""")
    (optimised.folder / "main.cpp").write_text("""
        #include <nvtx3/nvtx3.hpp>
        extern "C" int plugin(void);
        struct solver { static constexpr char const *name{"solver"}; };
        static int step() {
            NVTX3_FUNC_RANGE();
            nvtx3::scoped_range_in<solver> range{"sweep", nvtx3::rgb{1, 2, 3}, nvtx3::payload{7}};
            nvtx3::mark("mark");
            return plugin();
        }
        int main() {
            nvtx3::unique_range start_and_end{"no region"};
            nvtx3::scoped_range range{L"main"};
            return step() == 1 && step() == 1 ? 0 : 1;
        }""")
    plugin = build_program(optimised, "libplugin.so", "gcc", "-isystem", HEADERS, "-shared", "-fPIC", "plugin.c",
                           "-ldl", links=False)
    program = build_program(optimised, "scoped", "g++", "-isystem", HEADERS, "main.cpp", plugin, "-ldl", links=False)
    assert by_region(optimised.json("stat", "--per", "region", "-e", "page-faults", "--", program), "calls") == {
        "main": 1, "main/step": 2, "main/step/solver:sweep": 2, "main/step/solver:sweep/solver:plugin": 2}


@needs_headers
def test_our_declarations_are_nvidias():
    same = {
        "NVTX_EXPORT_OF_CALLBACKS": "NVTX_ETID_CALLBACKS",
        "NVTX_MODULE_CORE": "NVTX_CB_MODULE_CORE",
        "NVTX_MODULE_DOMAINS": "NVTX_CB_MODULE_CORE2",
        "NVTX_TEXT_NARROW": "NVTX_MESSAGE_TYPE_ASCII",
        "NVTX_TEXT_WIDE": "NVTX_MESSAGE_TYPE_UNICODE",
        "NVTX_TEXT_REGISTERED": "NVTX_MESSAGE_TYPE_REGISTERED",
        "sizeof(struct nvtx_event)": "sizeof(nvtxEventAttributes_t)",
        "offsetof(struct nvtx_event, text_form)": "offsetof(nvtxEventAttributes_t, messageType)",
        "offsetof(struct nvtx_event, text)": "offsetof(nvtxEventAttributes_t, message)",
        "sizeof(struct nvtx_callbacks)": "sizeof(NvtxExportTableCallbacks)",
        "offsetof(struct nvtx_callbacks, find_slots)": "offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable)",
    }
    slots = {
        "PUSH_EVENT": "CORE_RangePushEx", "PUSH_NARROW": "CORE_RangePushA", "PUSH_WIDE": "CORE_RangePushW",
        "POP": "CORE_RangePop", "NAME_THREAD_NARROW": "CORE_NameOsThreadA", "NAME_THREAD_WIDE": "CORE_NameOsThreadW",
        "DOMAIN_PUSH": "CORE2_DomainRangePushEx", "DOMAIN_POP": "CORE2_DomainRangePop",
        "REGISTER_NARROW": "CORE2_DomainRegisterStringA", "REGISTER_WIDE": "CORE2_DomainRegisterStringW",
        "CREATE_DOMAIN_NARROW": "CORE2_DomainCreateA", "CREATE_DOMAIN_WIDE": "CORE2_DomainCreateW",
    }
    same.update({f"NVTX_SLOT_{ours}": f"NVTX_CBID_{theirs}" for ours, theirs in slots.items()})
    source = '#include <nvtx3/nvToolsExt.h>\n#include "inject/nvtx_abi.h"\n' + "".join(
        f'_Static_assert((int){ours} == (int){theirs}, "{ours}");\n' for ours, theirs in same.items())
    subprocess.run(["gcc", "-fsyntax-only", "-isystem", HEADERS, f"-I{ROOT / 'src'}", "-xc", "-"], input=source,
                   text=True, check=True)

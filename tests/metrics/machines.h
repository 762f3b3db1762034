/* machines.h: made-up runs on several CPUs, and what the built-in metrics must make of them. */
#ifndef TESTS_METRICS_MACHINES_H
#define TESTS_METRICS_MACHINES_H

struct figure {
    const char *name;
    double value;
};

struct machine {
    const char *chips[8]; /* the run is tried on each; none for a CPU that libpfm4 does not know */
    /* "PMU", "PMU EVENT" or "PMU EVENT=TERMS". A core PMU's name starts with cpu or armv8. */
    const char *sysfs[16];
    struct figure counts[16]; /* raw, and summed over a unit's boxes */
    struct figure answers[24];
    const char *unsupported[12];
};

/* Every run lasts 2 s and has 10,000 instructions in 5,000 cycles. */
static const struct figure common_counts[] = {{"duration", 2e9}, {"instructions", 10000}, {"cycles", 5000}, {0}};

#define FP "FP_ARITH_INST_RETIRED:"
#define ZEN_L2 "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C"
#define INTEL_SHARES(pmu)                                                                                              \
    pmu " slots=event=0,umask=4", pmu " topdown-retiring=event=0,umask=0x80",                                          \
        pmu " topdown-bad-spec=event=0,umask=0x81", pmu " topdown-fe-bound=event=0,umask=0x82",                        \
        pmu " topdown-be-bound=event=0,umask=0x83"
#define ARM_EVENTS                                                                                                     \
    "armv8_pmuv3_0 op_retired", "armv8_pmuv3_0 op_spec", "armv8_pmuv3_0 stall_slot", "armv8_pmuv3_0 br_mis_pred",      \
        "armv8_pmuv3_0 stall_slot_frontend", "armv8_pmuv3_0 stall_slot_backend"

/* clang-format off */
/* Of 40,000 slots, half stall. A fifth of the rest is thrown away. 50 mispredictions move 4% to bad speculation. */
#define ARM_COUNTS {"cpu/op_retired/", 12000}, {"cpu/op_spec/", 15000}, {"cpu/stall_slot/", 20000}, \
    {"cpu/stall_slot_frontend/", 8000}, {"cpu/stall_slot_backend/", 12000}, {"cpu/br_mis_pred/", 50}

static const struct machine machines[] = {
    /* What the kernel names on every CPU. */
    {.sysfs = {"cpu"},
     .counts = {{"task-clock", 3e9}, {"branches", 2000}, {"branch-misses", 50}, {"cache-references", 400},
                {"cache-misses", 100}, {"L1-dcache-loads", 4000}, {"L1-dcache-load-misses", 600},
                {"dTLB-load-misses", 7}},
     .answers = {{"cpus-used", 1.5}, {"ipc", 2}, {"branch-miss-rate.pct", 2.5}, {"cache-miss-rate.pct", 25},
                 {"branch-rate", 0.2}, {"branch-mpki", 5}, {"l1d-miss-rate.pct", 15}, {"l1d-mpki", 60},
                 {"dtlb-mpki", 0.7}},
     .unsupported = {"l2-mpki", "l3-mpki", "cpu.flops.total", "mem.read", "mem.written", "topdown.retiring"}},

    /* What the kernel accounts for: CPU time in hundredths of a second, energy and stalls in millionths. */
    {.counts = {{"cpu.time.user", 200}, {"cpu.time.nice", 40}, {"cpu.time.system", 100}, {"cpu.time.irq", 12},
                {"cpu.time.softirq", 8}, {"cpu.time.iowait", 80}, {"cpu.time.steal", 16}, {"cpu.time.busy", 360},
                {"cpu.time.total", 800}, {"cpu.energy", 130e6}, {"mem.energy", 9e6}},
     .answers = {{"cpu.busy", 45}, {"cpu.user", 30}, {"cpu.system", 15}, {"cpu.iowait", 10}, {"cpu.steal", 2},
                 {"cpu.power", 65}, {"mem.power", 4.5}}},
    {.counts = {{"pressure.cpu.some.time", 2e4}, {"pressure.cpu.full.time", 4e4}, {"pressure.memory.some.time", 6e4},
                {"pressure.memory.full.time", 8e4}, {"pressure.io.some.time", 1e5}, {"pressure.io.full.time", 12e4},
                {"cgroup.cpu.time", 3e9}, {"cgroup.cpu.periods", 20}, {"cgroup.cpu.throttled_periods", 5}},
     .answers = {{"pressure.cpu.some", 1}, {"pressure.cpu.full", 2}, {"pressure.memory.some", 3},
                 {"pressure.memory.full", 4}, {"pressure.io.some", 5}, {"pressure.io.full", 6},
                 {"cgroup.cpu.used", 1.5}, {"cgroup.cpu.throttled", 25}}},

    /* Each width has a decimal place of its own, so the answer spells out the elements of each. */
    {.chips = {"skx", "clx", "icl", "icx", "spr"},
     .counts = {{FP "SCALAR_DOUBLE", 1}, {FP "128B_PACKED_DOUBLE", 10}, {FP "256B_PACKED_DOUBLE", 100},
                {FP "512B_PACKED_DOUBLE", 1000}, {FP "SCALAR_SINGLE", 1e4}, {FP "128B_PACKED_SINGLE", 1e5},
                {FP "256B_PACKED_SINGLE", 1e6}, {FP "512B_PACKED_SINGLE", 1e7}},
     .answers = {{"cpu.flops.dp", 8421}, {"cpu.flops.sp", 168410000}, {"cpu.flops.total", 168418421},
                 {"cpu.flops.dp.per_second", 4210.5}}},
    {.chips = {"bdw", "bdw_ep", "skl"},
     .counts = {{FP "SCALAR_DOUBLE", 1}, {FP "128B_PACKED_DOUBLE", 10}, {FP "256B_PACKED_DOUBLE", 100},
                {FP "SCALAR_SINGLE", 1e3}, {FP "128B_PACKED_SINGLE", 1e4}, {FP "256B_PACKED_SINGLE", 1e5}},
     .answers = {{"cpu.flops.dp", 421}, {"cpu.flops.sp", 841000}, {"cpu.flops.total", 841421}}},
    {.chips = {"hsw"}, .unsupported = {"cpu.flops.dp", "cpu.flops.sp", "cpu.flops.total"}},
    {.chips = {"amd64_fam17h_zen1"},
     .counts = {{"RETIRED_SSE_AVX_OPERATIONS:DP_ADD_SUB_FLOPS:DP_MULT_FLOPS:DP_DIV_FLOPS:DP_MULT_ADD_FLOPS", 700},
                {"RETIRED_SSE_AVX_OPERATIONS:SP_ADD_SUB_FLOPS:SP_MULT_FLOPS:SP_DIV_FLOPS:SP_MULT_ADD_FLOPS", 30}},
     .answers = {{"cpu.flops.dp", 700}, {"cpu.flops.sp", 30}, {"cpu.flops.total", 730}}},
    {.chips = {"amd64_fam17h_zen2", "amd64_fam19h_zen3", "amd64_fam19h_zen4"},
     .counts = {{"RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS", 900}},
     .answers = {{"cpu.flops.total", 900}},
     .unsupported = {"cpu.flops.dp", "cpu.flops.sp"}},

    /* 500 requests reach level 2, and 200 miss it. */
    {.chips = {"skl", "skx", "clx", "icl", "icx", "spr"},
     .counts = {{"MEM_LOAD_RETIRED:L2_HIT", 300}, {"MEM_LOAD_RETIRED:L2_MISS", 200},
                {"MEM_LOAD_RETIRED:L3_HIT", 150}, {"MEM_LOAD_RETIRED:L3_MISS", 50}},
     .answers = {{"l2-accesses", 500}, {"l2-misses", 200}, {"l2-miss-rate.pct", 40}, {"l2-mpki", 20},
                 {"l3-accesses", 200}, {"l3-misses", 50}, {"l3-miss-rate.pct", 25}, {"l3-mpki", 5}}},
    {.chips = {"amd64_fam17h_zen1", "amd64_fam17h_zen2", "amd64_fam19h_zen3", "amd64_fam19h_zen4"},
     .counts = {{ZEN_L2 ":LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_X", 500}, {ZEN_L2, 200}},
     .answers = {{"l2-accesses", 500}, {"l2-misses", 200}, {"l2-miss-rate.pct", 40}},
     .unsupported = {"l3-miss-rate.pct", "l3-mpki"}},
    {.chips = {"amd64_fam1ah_zen5"},
     .counts = {{"rf864", 500}, {"r0864", 200}},
     .answers = {{"l2-accesses", 500}, {"l2-misses", 200}, {"l2-miss-rate.pct", 40}}},
    {.sysfs = {"armv8_pmuv3_0 l2d_cache", "armv8_pmuv3_0 l2d_cache_refill"},
     .counts = {{"cpu/l2d_cache/", 500}, {"cpu/l2d_cache_refill/", 200}},
     .answers = {{"l2-accesses", 500}, {"l2-misses", 200}, {"l2-miss-rate.pct", 40}}},

    /* 1,000 lines of 64 bytes are read, and 250 written. */
    {.chips = {"snb_ep", "ivb_ep", "hsw_ep", "bdw_ep", "skx", "clx", "icx", "spr"},
     .sysfs = {"uncore_imc_0 cas_count_read", "uncore_imc_0 cas_count_write", "uncore_imc_1 cas_count_read",
               "uncore_imc_1 cas_count_write"},
     .counts = {{"uncore_imc/cas_count_read/", 1000}, {"uncore_imc/cas_count_write/", 250}},
     .answers = {{"mem.read", 64000}, {"mem.written", 16000}, {"mem.read.per_second", 32000}}},
    {.chips = {"gnr"},
     .sysfs = {"uncore_imc_0 cas_count_read", "uncore_imc_0 cas_count_write"},
     .unsupported = {"mem.read", "mem.written"}},
    {.sysfs = {"uncore_imc_0 cas_count_read_sch0", "uncore_imc_0 cas_count_read_sch1",
               "uncore_imc_0 cas_count_write_sch0", "uncore_imc_0 cas_count_write_sch1"},
     .counts = {{"uncore_imc/cas_count_read_sch0/", 600}, {"uncore_imc/cas_count_read_sch1/", 400},
                {"uncore_imc/cas_count_write_sch0/", 150}, {"uncore_imc/cas_count_write_sch1/", 100}},
     .answers = {{"mem.read", 64000}, {"mem.written", 16000}}},
    {.sysfs = {"uncore_imc data_reads", "uncore_imc data_writes"},
     .counts = {{"uncore_imc/data_reads/", 1000}, {"uncore_imc/data_writes/", 250}},
     .answers = {{"mem.read", 64000}, {"mem.written", 16000}}},
    {.sysfs = {"uncore_imc_0", "uncore_imc_free_running_0 data_read", "uncore_imc_free_running_0 data_write"},
     .counts = {{"uncore_imc_free_running/data_read/", 1000}, {"uncore_imc_free_running/data_write/", 250}},
     .answers = {{"mem.read", 64000}, {"mem.written", 16000}}},
    {.sysfs = {"amd_umc_0", "amd_umc_1"},
     .counts = {{"amd_umc/event=0x0a,rdwrmask=1/", 1000}, {"amd_umc/event=0x0a,rdwrmask=2/", 250}},
     .answers = {{"mem.read", 64000}, {"mem.written", 16000}}},

    /* On each CPU the shares add up to 100. */
    {.sysfs = {INTEL_SHARES("cpu")},
     .counts = {{"cpu/slots/", 30000}, {"cpu/topdown-retiring/", 12000}, {"cpu/topdown-bad-spec/", 3000},
                {"cpu/topdown-fe-bound/", 6000}, {"cpu/topdown-be-bound/", 9000}},
     .answers = {{"topdown.retiring.pct", 40}, {"topdown.bad_speculation.pct", 10},
                 {"topdown.frontend_bound.pct", 20}, {"topdown.backend_bound.pct", 30}},
     .unsupported = {"topdown.smt_contention.pct"}},
    {.sysfs = {INTEL_SHARES("cpu_core"), "cpu_atom topdown-retiring", "cpu_atom topdown-bad-spec",
               "cpu_atom topdown-fe-bound", "cpu_atom topdown-be-bound"},
     .counts = {{"cpu_core/slots/", 30000}, {"cpu_core/topdown-retiring/", 12000},
                {"cpu_core/topdown-bad-spec/", 3000}, {"cpu_core/topdown-fe-bound/", 6000},
                {"cpu_core/topdown-be-bound/", 9000}},
     .answers = {{"topdown.retiring.pct", 40}, {"topdown.bad_speculation.pct", 10},
                 {"topdown.frontend_bound.pct", 20}, {"topdown.backend_bound.pct", 30}}},
    {.chips = {"amd64_fam19h_zen4"}, /* 30,000 slots */
     .counts = {{"RETIRED_OPS", 12000}, {"OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER", 15000},
                {"DISPATCH_STALLS_1:FE_NO_OPS", 6000}, {"DISPATCH_STALLS_1:BE_STALLS", 7500},
                {"DISPATCH_STALLS_1:SMT_CONTENTION", 1500}},
     .answers = {{"topdown.retiring.pct", 40}, {"topdown.bad_speculation.pct", 10},
                 {"topdown.frontend_bound.pct", 20}, {"topdown.backend_bound.pct", 25},
                 {"topdown.smt_contention.pct", 5}}},
    {.chips = {"amd64_fam1ah_zen5"}, /* 40,000 slots */
     .counts = {{"r00c1", 16000}, {"r07aa", 20000}, {"r1000001a0", 8000}, {"r100001ea0", 10000}, {"r1000060a0", 2000}},
     .answers = {{"topdown.retiring.pct", 40}, {"topdown.bad_speculation.pct", 10},
                 {"topdown.frontend_bound.pct", 20}, {"topdown.backend_bound.pct", 25},
                 {"topdown.smt_contention.pct", 5}}},
    {.chips = {"arm_v1"}, .sysfs = {ARM_EVENTS}, .counts = {ARM_COUNTS},
     .answers = {{"topdown.retiring.pct", 40}, {"topdown.bad_speculation.pct", 14},
                 {"topdown.frontend_bound.pct", 16}, {"topdown.backend_bound.pct", 30}}},
    {.chips = {"arm_v2"}, .sysfs = {ARM_EVENTS}, .counts = {ARM_COUNTS},
     .answers = {{"topdown.retiring.pct", 40}, {"topdown.bad_speculation.pct", 14},
                 {"topdown.frontend_bound.pct", 19}, {"topdown.backend_bound.pct", 27}}},
    {.chips = {"arm_n2", "amd64_fam19h_zen3"}, .sysfs = {ARM_EVENTS}, .unsupported = {"topdown.retiring.pct"}},
};
/* clang-format on */

#endif

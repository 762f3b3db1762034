# The machine over time. Each is a ratio of the source `linux`'s counters, so its mean over a run is exact.
hwtally: 1
metrics:
  - name: cpu.busy
    formula: 100 * cpu.time.busy / cpu.time.total
    kind: gauge
    unit: percent
    max: 100
    description: The share of all CPUs' time spent on programs, the kernel and interrupts
  - name: cpu.user
    formula: 100 * (cpu.time.user + cpu.time.nice) / cpu.time.total
    kind: gauge
    unit: percent
    max: 100
    description: The share of all CPUs' time spent in user mode
  - name: cpu.system
    formula: 100 * (cpu.time.system + cpu.time.irq + cpu.time.softirq) / cpu.time.total
    kind: gauge
    unit: percent
    max: 100
    description: The share of all CPUs' time spent in the kernel and interrupts
  - name: cpu.iowait
    formula: 100 * cpu.time.iowait / cpu.time.total
    kind: gauge
    unit: percent
    max: 100
    description: The share of all CPUs' time spent idle while a task waited for I/O
  - name: cpu.steal
    formula: 100 * cpu.time.steal / cpu.time.total
    kind: gauge
    unit: percent
    max: 100
    description: The share of all CPUs' time that the hypervisor gave to others
  - name: cpu.power
    formula: cpu.energy.per_second
    kind: gauge
    unit: watts
    description: The power that the CPU packages drew, by RAPL
  - name: mem.power
    formula: mem.energy.per_second
    kind: gauge
    unit: watts
    description: The power that the DRAM drew, by RAPL
  - name: pressure.cpu.some
    formula: 100 * pressure.cpu.some.time.per_second
    kind: gauge
    unit: percent
    max: 100
    description: The share of time in which some task waited for a CPU
  - name: pressure.cpu.full
    formula: 100 * pressure.cpu.full.time.per_second
    kind: gauge
    unit: percent
    max: 100
    description: The share of time in which every task waited for a CPU; for a whole machine the kernel always gives 0
  - name: pressure.memory.some
    formula: 100 * pressure.memory.some.time.per_second
    kind: gauge
    unit: percent
    max: 100
    description: The share of time in which some task was stalled for memory
  - name: pressure.memory.full
    formula: 100 * pressure.memory.full.time.per_second
    kind: gauge
    unit: percent
    max: 100
    description: The share of time in which every task that had work was stalled for memory
  - name: pressure.io.some
    formula: 100 * pressure.io.some.time.per_second
    kind: gauge
    unit: percent
    max: 100
    description: The share of time in which some task was stalled for I/O
  - name: pressure.io.full
    formula: 100 * pressure.io.full.time.per_second
    kind: gauge
    unit: percent
    max: 100
    description: The share of time in which every task that had work was stalled for I/O
  - name: cgroup.cpu.used
    formula: cgroup.cpu.time.per_second
    kind: gauge
    description: How many CPUs the cgroup kept busy
  - name: cgroup.cpu.throttled
    formula: if(cgroup.cpu.periods > 0, 100 * cgroup.cpu.throttled_periods / cgroup.cpu.periods, 0)
    kind: gauge
    unit: percent
    max: 100
    description: The share of the CPU quota's periods in which the cgroup used it up
sets:
  host: [cpu.busy, cpu.clock, cpu.power, cpu.energy, cpu.temperature, mem.used, mem.available, mem.total, mem.committed]
  cpu: [cpu.busy, cpu.user, cpu.system, cpu.iowait, cpu.steal, cpu.clock, cpu.power, cpu.energy, cpu.temperature]
  mem: [mem.used, mem.available, mem.total, mem.committed, mem.commit_limit, mem.commit_peak, mem.swap.used,
        mem.swap.total, mem.power, mem.energy]
  pressure: [pressure.cpu.some, pressure.memory.some, pressure.memory.full, pressure.io.some, pressure.io.full]
  container: [cgroup.cpu.used, cgroup.cpu.limit, cgroup.cpu.throttled, cgroup.mem.used, cgroup.mem.working_set,
              cgroup.mem.limit, cgroup.mem.oom_kills]
  program: [cpus-used, context-switches, page-faults, process.rss, process.gpu.memory]

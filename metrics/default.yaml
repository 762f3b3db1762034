# What `stat` measures when it is not told. This file is read first, and for most runs it is the only one: keep it short.
hwtally: 1
metrics:
  - name: cpus-used
    formula: task-clock / duration
    tasks_only: true
    description: How many CPUs the program kept busy, on average
  - name: ipc
    formula: instructions / cycles
    description: Instructions per cycle
  - name: branch-miss-rate
    formula: branch-misses / branches
    max_rate: 1
    description: The share of branches that were mispredicted
  - name: cache-miss-rate
    formula: cache-misses / cache-references
    max_rate: 1
    description: The share of cache-references that missed
sets:
  default: [duration, task-clock, cpus-used, context-switches, cpu-migrations, page-faults, process.rss_peak,
            cycles, instructions, ipc, branch-misses, branch-miss-rate.pct, cache-misses]
  system: [duration, cpu-clock, context-switches, cpu-migrations, page-faults,
           cycles, instructions, ipc, branch-misses, branch-miss-rate.pct, cache-misses]

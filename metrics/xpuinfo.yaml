# What the columns of the format xpuinfo are made of.
hwtally: 1
sets:
  xpuinfo: [cpu.busy, cpu.clock, gpu.memory.used, gpu.memory.shared, gpu.memory.committed, gpu.clock,
            gpu.memory.read.per_second, gpu.memory.written.per_second, gpu.busy, gpu.compute.busy, gpu.media.busy,
            gpu.media.clock, gpu.memory.clock, mem.available, mem.committed, mem.commit_limit, mem.commit_peak]

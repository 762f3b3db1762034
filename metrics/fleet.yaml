# What `hwtally serve` gives by default. It leaves out what is slow to read, such as a GPU's PCIe traffic.
hwtally: 1
sets:
  fleet: [cpu.time.user, cpu.time.nice, cpu.time.system, cpu.time.idle, cpu.time.iowait, cpu.time.irq, cpu.time.softirq,
          cpu.time.steal, cpu.busy, cpu.clock, cpu.power, cpu.energy, cpu.temperature,
          mem.used, mem.available, mem.total, mem.committed, mem.swap.used, mem.swap.total, mem.energy,
          pressure.cpu.some.time, pressure.memory.some.time, pressure.memory.full.time, pressure.io.some.time,
          pressure.io.full.time,
          gpu.busy, gpu.compute.busy, gpu.media.busy, gpu.clock, gpu.power, gpu.power_limit, gpu.energy,
          gpu.temperature, gpu.fan_speed, gpu.throttled, gpu.throttled.power, gpu.throttled.heat,
          gpu.memory.used, gpu.memory.total, gpu.memory.busy, gpu.memory.clock, gpu.memory.temperature]

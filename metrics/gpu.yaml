# Sets of GPU telemetry, which any vendor's GPU may answer.
hwtally: 1
sets:
  gpu-telemetry: [gpu.busy, gpu.compute.busy, gpu.media.busy, gpu.clock, gpu.power, gpu.energy, gpu.temperature,
                  gpu.memory.used, gpu.memory.total]
  gpu-power: [gpu.energy, gpu.power, gpu.power_limit, gpu.clock, gpu.temperature, gpu.throttled, gpu.throttled.power,
              gpu.throttled.heat]
  gpu-pipes: [gpu.sm.busy, gpu.sm.occupancy, gpu.tensor.busy, gpu.fp64.busy, gpu.fp32.busy, gpu.fp16.busy,
              gpu.memory.bandwidth_used]

# A small chip with every key of a catalog file.
hwtally: 1
device: toy
constants: {line_bytes: 64, share: 0.5}
limits: {staged_events: 8, counters_per_pass: 16}
blocks:
  - {name: TA, instances: 4, slots: 2, events: 32, isolated: true, missing: [7, 20-22], cycles: clock}
  - {name: TB, instances: 4, pool: TA}
  - {name: SQ_PS, instances: 2, slots: 8, stage: ps}
  - {name: TOP, slots: 3, exclusive: true}
  - {name: DEAD, slots: 0}
counters:
  - {name: TA_15, block: TA, event: 15, unit: events, peak: 2, description: "Lines read, in a café"}
  - {name: TA_13, block: TA, event: 13, unit: events, peak: 1, slots: 2, excludes: bus}
  - {name: TA_secret, block: TA, event: 16, hidden: true}
  - {name: waves, block: SQ_PS, event: 4, kind: gauge, max: 40}
  - {name: clock, block: TOP, event: 0, unit: cycles, cycles: {active: clock, elapsed: clock}}
  - {name: never, block: DEAD, event: 0}
metrics:
  - name: read_bytes
    formula: TA_15 * line_bytes
    unit: bytes
    description: Bytes read
  - {name: TA_rate, formula: TA_13 / TA_15, max_rate: 1}
  - {name: load, members: [TA_15, TA_13]}
  - name: either
    variants:
      - {chips: ["other*"], formula: TA_13}
      - {chips: ["to?"], formula: no_such_counter}
      - {chips: TOY, formula: "if(TA_15 > 0, TA_15, 1)"}
sets:
  mine: [read_bytes, "TA_1?"]
  both: ["@mine", load, read_bytes]

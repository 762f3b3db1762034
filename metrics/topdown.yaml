# The first level of top-down analysis: what became of the pipeline's slots.
# Intel: cpu_core comes before cpu, which on a hybrid CPU would divide one core type's events by the other's slots.
# AMD: Zen 4 has 6 slots a cycle and Zen 5 has 8. Zen 5 has Zen 4's events, written here by their codes.
# Arm: 8 slots a cycle. Arm moves 4 cycles for each mispredicted branch from the stalls to bad speculation.
hwtally: 1
metrics:
  - name: topdown.retiring
    kind: ratio
    unit: ""
    max_rate: 1
    description: The share of pipeline slots whose operation retired
    variants:
      - chips: [amd64_fam19h_zen4]
        formula: RETIRED_OPS / (6 * cycles)
      - chips: [amd64_fam1ah_zen5]
        formula: r00c1 / (8 * cycles)
      - chips: [arm_v1, arm_v2]
        formula: "`cpu/op_retired/` / `cpu/op_spec/` * (1 - `cpu/stall_slot/` / (8 * cycles))"
      - formula: "`cpu_core/topdown-retiring/` / `cpu_core/slots/`"
      - formula: "`cpu/topdown-retiring/` / `cpu/slots/`"
  - name: topdown.bad_speculation
    kind: ratio
    unit: ""
    max_rate: 1
    description: The share of pipeline slots lost to operations that were thrown away
    variants:
      - chips: [amd64_fam19h_zen4]
        formula: (OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER - RETIRED_OPS) / (6 * cycles)
      - chips: [amd64_fam1ah_zen5]
        formula: (r07aa - r00c1) / (8 * cycles)
      - chips: [arm_v1, arm_v2]
        formula: "(1 - `cpu/op_retired/` / `cpu/op_spec/`) * (1 - `cpu/stall_slot/` / (8 * cycles))
          + 4 * `cpu/br_mis_pred/` / cycles"
      - formula: "`cpu_core/topdown-bad-spec/` / `cpu_core/slots/`"
      - formula: "`cpu/topdown-bad-spec/` / `cpu/slots/`"
  - name: topdown.frontend_bound
    kind: ratio
    unit: ""
    max_rate: 1
    description: The share of pipeline slots left empty because the front end supplied nothing
    variants:
      - chips: [amd64_fam19h_zen4]
        formula: DISPATCH_STALLS_1:FE_NO_OPS / (6 * cycles)
      - chips: [amd64_fam1ah_zen5]
        formula: r1000001a0 / (8 * cycles)
      - chips: [arm_v1]
        formula: "(`cpu/stall_slot_frontend/` / 8 - 4 * `cpu/br_mis_pred/`) / cycles"
      - chips: [arm_v2]
        formula: "(`cpu/stall_slot_frontend/` / 8 - `cpu/br_mis_pred/`) / cycles"
      - formula: "`cpu_core/topdown-fe-bound/` / `cpu_core/slots/`"
      - formula: "`cpu/topdown-fe-bound/` / `cpu/slots/`"
  - name: topdown.backend_bound
    kind: ratio
    unit: ""
    max_rate: 1
    description: The share of pipeline slots left empty because the back end had no room
    variants:
      - chips: [amd64_fam19h_zen4]
        formula: DISPATCH_STALLS_1:BE_STALLS / (6 * cycles)
      - chips: [amd64_fam1ah_zen5]
        formula: r100001ea0 / (8 * cycles)
      - chips: [arm_v1]
        formula: "`cpu/stall_slot_backend/` / (8 * cycles)"
      - chips: [arm_v2]
        formula: "(`cpu/stall_slot_backend/` / 8 - 3 * `cpu/br_mis_pred/`) / cycles"
      - formula: "`cpu_core/topdown-be-bound/` / `cpu_core/slots/`"
      - formula: "`cpu/topdown-be-bound/` / `cpu/slots/`"
  - name: topdown.smt_contention
    kind: ratio
    unit: ""
    max_rate: 1
    description: The share of pipeline slots that went to the core's other thread. Only AMD counts them
    variants:
      - chips: [amd64_fam19h_zen4]
        formula: DISPATCH_STALLS_1:SMT_CONTENTION / (6 * cycles)
      - chips: [amd64_fam1ah_zen5]
        formula: r1000060a0 / (8 * cycles)
sets:
  topdown: [topdown.retiring.pct, topdown.bad_speculation.pct, topdown.frontend_bound.pct, topdown.backend_bound.pct,
            topdown.smt_contention.pct]

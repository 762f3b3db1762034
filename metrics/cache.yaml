# Caches and the data TLB. Vendors count different requests, so these compare runs, not CPUs: see docs/metrics.md.
hwtally: 1
metrics:
  - name: l1d-miss-rate
    formula: L1-dcache-load-misses / L1-dcache-loads
    max_rate: 1
    description: Misses in the level 1 data cache per load, by the events that the kernel picks for this CPU
  - name: l1d-mpki
    formula: 1000 * L1-dcache-load-misses / instructions
    description: Misses in the level 1 data cache per thousand instructions
  - name: dtlb-mpki
    formula: 1000 * dTLB-load-misses / instructions
    description: Misses in the data TLB per thousand instructions

  - name: l2-accesses
    unit: events
    description: Requests to the level 2 cache. On Intel retired loads, on AMD those of the data cache, on Arm all
    variants:
      - chips: [skl, skx, clx, icl, icx, spr, emr, gnr]
        formula: MEM_LOAD_RETIRED:L2_HIT + MEM_LOAD_RETIRED:L2_MISS
      - chips: ["amd64_fam17h_zen[12]", "amd64_fam19h_zen[34]"]
        formula: CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_X
      - chips: [amd64_fam1ah_zen5]
        formula: rf864 # Zen 4's event, by its code
      - formula: "`cpu/l2d_cache/`"
  - name: l2-misses
    unit: events
    description: Those of l2-accesses that missed
    variants:
      - chips: [skl, skx, clx, icl, icx, spr, emr, gnr]
        formula: MEM_LOAD_RETIRED:L2_MISS
      - chips: ["amd64_fam17h_zen[12]", "amd64_fam19h_zen[34]"]
        formula: CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C
      - chips: [amd64_fam1ah_zen5]
        formula: r0864
      - formula: "`cpu/l2d_cache_refill/`"
  - name: l2-miss-rate
    formula: l2-misses / l2-accesses
    max_rate: 1
    description: The share of l2-accesses that missed
  - name: l2-mpki
    formula: 1000 * l2-misses / instructions
    description: Misses in the level 2 cache per thousand instructions

  # AMD counts its level 3 cache only outside the cores, and what Arm calls the last level depends on the system.
  - name: l3-accesses
    unit: events
    description: Retired loads that reached the level 3 cache
    variants:
      - chips: [skl, skx, clx, icl, icx, spr, emr, gnr]
        formula: MEM_LOAD_RETIRED:L3_HIT + MEM_LOAD_RETIRED:L3_MISS
  - name: l3-misses
    unit: events
    description: Retired loads that missed the level 3 cache
    variants:
      - chips: [skl, skx, clx, icl, icx, spr, emr, gnr]
        formula: MEM_LOAD_RETIRED:L3_MISS
  - name: l3-miss-rate
    formula: l3-misses / l3-accesses
    max_rate: 1
    description: The share of l3-accesses that missed
  - name: l3-mpki
    formula: 1000 * l3-misses / instructions
    description: Misses in the level 3 cache per thousand instructions
sets:
  cache: [l1d-miss-rate.pct, l1d-mpki, l2-miss-rate.pct, l2-mpki, l3-miss-rate.pct, l3-mpki, dtlb-mpki]

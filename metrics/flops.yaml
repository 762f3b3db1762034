# Floating-point operations of retired SSE and AVX instructions. The hardware counts a multiply-add as two.
# Intel counts instructions, which are weighted here by their elements. AMD counts operations, and Zen 2 to Zen 4 do not
# tell the precisions apart. Arm's Neoverse cores count only speculatively. Neither gets a guess.
hwtally: 1
metrics:
  - name: cpu.flops.dp
    unit: events
    description: Floating-point operations in double precision
    variants:
      - chips: [skx, clx, icl, icx, spr, emr, gnr]
        formula: FP_ARITH_INST_RETIRED:SCALAR_DOUBLE + 2 * FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE
          + 4 * FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE + 8 * FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE
      - chips: [bdw, bdw_ep, skl]
        formula: FP_ARITH_INST_RETIRED:SCALAR_DOUBLE + 2 * FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE
          + 4 * FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE
      - chips: [amd64_fam17h_zen1]
        formula: RETIRED_SSE_AVX_OPERATIONS:DP_ADD_SUB_FLOPS:DP_MULT_FLOPS:DP_DIV_FLOPS:DP_MULT_ADD_FLOPS
  - name: cpu.flops.sp
    unit: events
    description: Floating-point operations in single precision
    variants:
      - chips: [skx, clx, icl, icx, spr, emr, gnr]
        formula: FP_ARITH_INST_RETIRED:SCALAR_SINGLE + 4 * FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE
          + 8 * FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE + 16 * FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE
      - chips: [bdw, bdw_ep, skl]
        formula: FP_ARITH_INST_RETIRED:SCALAR_SINGLE + 4 * FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE
          + 8 * FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE
      - chips: [amd64_fam17h_zen1]
        formula: RETIRED_SSE_AVX_OPERATIONS:SP_ADD_SUB_FLOPS:SP_MULT_FLOPS:SP_DIV_FLOPS:SP_MULT_ADD_FLOPS
  - name: cpu.flops.total
    unit: events
    description: Floating-point operations in single and double precision together
    variants:
      - chips: [amd64_fam17h_zen2, "amd64_fam19h_zen[34]"]
        formula: RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS
      - formula: cpu.flops.dp + cpu.flops.sp
sets:
  flops: [cpu.flops.dp, cpu.flops.dp.per_second, cpu.flops.sp, cpu.flops.sp.per_second,
          cpu.flops.total, cpu.flops.total.per_second]

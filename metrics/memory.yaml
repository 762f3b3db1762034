# Traffic at the memory controllers, which belongs to the whole host. The kernel gives Intel's events in bytes.
# A Granite Rapids channel has two schedulers, and older kernels offer one of them there as cas_count_read: half the
# traffic. So that name is trusted only on the chips that have one.
hwtally: 1
metrics:
  - name: mem.read
    unit: bytes
    description: Bytes that the memory controllers read from DRAM, for the whole host
    variants:
      - formula: "`uncore_imc/cas_count_read_sch0/` + `uncore_imc/cas_count_read_sch1/`"
      - chips: [snb_ep, ivb_ep, hsw_ep, bdw_ep, skx, clx, icx, spr, emr]
        formula: "`uncore_imc/cas_count_read/`"
      - formula: "`uncore_imc/data_reads/`"
      - formula: "`uncore_imc_free_running/data_read/`"
      - formula: "64 * `amd_umc/event=0x0a,rdwrmask=1/`" # a CAS command moves one cache line
  - name: mem.written
    unit: bytes
    description: Bytes that the memory controllers wrote to DRAM, for the whole host
    variants:
      - formula: "`uncore_imc/cas_count_write_sch0/` + `uncore_imc/cas_count_write_sch1/`"
      - chips: [snb_ep, ivb_ep, hsw_ep, bdw_ep, skx, clx, icx, spr, emr]
        formula: "`uncore_imc/cas_count_write/`"
      - formula: "`uncore_imc/data_writes/`"
      - formula: "`uncore_imc_free_running/data_write/`"
      - formula: "64 * `amd_umc/event=0x0a,rdwrmask=2/`"
sets:
  memory: [mem.read, mem.read.per_second, mem.written, mem.written.per_second]

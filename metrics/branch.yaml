# Branch prediction, from the kernel's generic events.
hwtally: 1
metrics:
  - name: branch-rate
    formula: branches / instructions
    description: Branches per instruction
  - name: branch-mpki
    formula: 1000 * branch-misses / instructions
    description: Mispredicted branches per thousand instructions
sets:
  branch: [branches, branch-misses, branch-rate, branch-miss-rate.pct, branch-mpki]

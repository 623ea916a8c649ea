// RUN: kgen-opt %s --target-set="variant=avx2 narrow-limit=64" | FileCheck %s
// RUN: not kgen-opt %s --target-set=variant=avx3 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// CHECK: plan.target = #plan.target<variant = "avx2", subgroup = 8, {{.*}}narrow_limit = 64
// UNKNOWN: no target has a variant 'avx3'
module {}

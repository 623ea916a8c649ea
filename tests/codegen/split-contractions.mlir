// RUN: kgen-opt %s --target-set=variant=dpas --target-split-contractions --mlir-print-local-scope | FileCheck %s --check-prefixes=CHECK,DPAS
// RUN: kgen-opt %s --target-set=variant=sm80 --target-split-contractions --mlir-print-local-scope | FileCheck %s --check-prefixes=CHECK,SM80
// RUN: kgen-opt %s --target-set=variant=avx2 --target-split-contractions --mlir-print-local-scope | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: kgen-opt %s --target-set=variant=amx --target-split-contractions --mlir-print-local-scope | FileCheck %s --check-prefixes=CHECK,AMX
// RUN: not kgen-opt %s --target-split-contractions 2>&1 | FileCheck %s --check-prefix=NONE

// An f32 weight is two bf16 terms in a matrix unit, which halves the outputs of a tile.
// DPAS: #plan.packing<bf16, lane = [column 16], element = [output 4, term 2], tile = [output 3 by 4], step = [column 64 by 16]>
// SM80: #plan.packing<bf16, element = [column 2, term 2, column 2 by 2], lane = [column 4 by 16, output 8], instruction = [column 4 by 4],
// AVX2: #plan.packing<f32, lane = [column 2 by 2, output 4], instruction = [output 3 by 4],
// AMX: #plan.packing<bf16, element = [column 2], lane = [output 8, term 2], instruction = [column 16 by 2],
// CHECK: %[[SLICES:.*]] = plan.contraction
// DPAS-SAME: split <method = mma, chunk = 16, chunks = 8, slices = 8, vector = 16>
// AVX2-SAME: split <method = fma, chunk = 128, slices = 8, vector = 2>
// CHECK: %[[TOTALS:.*]] = row.reduce sum %[[SLICES]] {axis = 0
// CHECK: row.store {{.*}} %[[TOTALS]]
// NONE: needs a plan.target that names a variant
%w = row.load <weight "w" f32 shared [12, 1024]> : tensor<12x1024xf32>
%x = row.load <in "x" bf16 pertoken [1024]> : tensor<1024xf32>
%y = plan.contraction %w, %x : (tensor<12x1024xf32>, tensor<1024xf32>) -> tensor<12xf32>
row.store <out "y" f32 pertoken [12]> %y : tensor<12xf32>

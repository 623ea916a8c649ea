// RUN: kgen-opt %s --split-input-file --row-expand-matmuls | FileCheck %s

// CHECK: %[[TERMS:.*]] = row.map mul
// CHECK: row.reduce sum %[[TERMS]]
// CHECK-NOT: row.matmul
%m = row.load <in "m" f32 shared [2, 3]> : tensor<2x3xf32>
%x = row.load <in "x" f32 pertoken [3]> : tensor<3xf32>
%0 = row.matmul %m, %x : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>

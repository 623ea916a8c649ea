// RUN: kgen-opt %s --split-input-file --plan-fuse-side-sums | FileCheck %s

// CHECK: %[[X:.*]] = row.load <in "x"
// CHECK-NOT: row.map
// CHECK: side_sums (%[[X]], %[[X]]), (%[[X]])
!v = tensor<64xf32>
%w = row.load <weight "w" f32 shared [2, 64]> : tensor<2x64xf32>
%x = row.load <in "x" f32 pertoken [64]> : !v
%squares = row.map mul %x, %x : (!v, !v) -> !v
%y = plan.contraction %w, %x side_sums (%squares), (%x) : (tensor<2x64xf32>, !v, !v, !v) -> tensor<4xf32>
row.store <out "y" f32 pertoken [4]> %y : tensor<4xf32>

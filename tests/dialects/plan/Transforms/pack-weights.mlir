// RUN: kgen-opt %s --split-input-file --plan-pack-weights --mlir-print-local-scope | FileCheck %s

// CHECK: plan.gemm
// CHECK-NOT: row.load <weight
// CHECK: plan.packed_load <weight "w" {{.*}}> at 0
// CHECK: plan.pack <weight "w"
// CHECK-NEXT: row.load <weight "w"
// CHECK-NEXT: %[[PACKED:.*]] = plan.convert
// CHECK-NEXT: plan.packed_store %[[PACKED]] at 0
// CHECK-NEXT: }

// No GEMM reads this one, so it is copied.
// CHECK: plan.pack <weight "gain"
// CHECK: plan.packed_store %{{.*}} at 0 : tensor<4xf32>
#x = #row.tensor<in "x" f32 pertoken [64]>
#w = #row.tensor<weight "w" f32 shared [4, 64]>
#gain = #row.tensor<weight "gain" f32 shared [4]>
#packing = #plan.packing<f32, lane = [output 4], step = [column 32], slice = [column 2 by 32]>
!packed = tensor<4x64xf32, #packing>
plan.kernel "k" [#x, #w, #gain] {
  plan.schedule "s" workspace {sums = 0} workspace_bytes 32 {
    plan.launch {
      plan.gemm {
        %x = row.load #x : tensor<64xf32>
        %w = row.load #w : tensor<4x64xf32>
        %packed = plan.convert %w : tensor<4x64xf32> to !packed
        %slices = plan.contraction %packed, %x split <method = fma, chunk = 32, slices = 2>
            : (!packed, tensor<64xf32>) -> tensor<2x4xf32>
        row.store <workspace "sums" f32 pertoken [2, 4]> %slices : tensor<2x4xf32>
      }
    }
  }
}

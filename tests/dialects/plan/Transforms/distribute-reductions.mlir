// RUN: kgen-opt %s --split-input-file --plan-distribute-reductions --mlir-print-local-scope | FileCheck %s

#x = #row.tensor<in "x" f32 pertoken [4, 64]>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 16 {
        plan.stage lanes 16 {
          %x = row.load #x : tensor<4x64xf32>
          // With a row for each subgroup, a lane holds two of the accumulators.
          // CHECK: plan.reduce sum %{{[0-9]+}} axis 1 accumulators 16 :
          // CHECK-SAME: <4 = [lane 2, loop 2], 64 = [lane 8, register 2, loop 4]>
          %0 = plan.reduce sum %x axis 1 accumulators 16 : (tensor<4x64xf32>) -> tensor<4xf32>

          // One row takes both subgroups.
          // CHECK: %[[VIA:.*]] = plan.buffer 64 bytes
          // CHECK: plan.reduce max %{{[0-9]+}} via %[[VIA]] accumulators 16 broadcast :
          // CHECK-SAME: <256 = [lane 16, loop 16]>
          %flat = row.view %x {offset = 0, strides = array<i64: 1>} : (tensor<4x64xf32>) -> tensor<256xf32>
          %1 = plan.reduce max %flat accumulators 16 : (tensor<256xf32>) -> tensor<f32>
        }
      }
    }
  }
}

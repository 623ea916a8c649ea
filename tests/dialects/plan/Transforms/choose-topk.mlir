// RUN: kgen-opt %s --split-input-file --verify-diagnostics --plan-choose-topk=rank --mlir-print-local-scope | FileCheck %s

#x = #row.tensor<in "x" f32 pertoken [512]>
module attributes {plan.target = #plan.target<subgroup = 8, local_bytes = 256>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 vector 4 {
          %x = row.load #x : tensor<512xf32>
          // There is no room to rank.
          // CHECK: plan.topk filter 3 of %{{.*}} block 16 {{.*}}<512 = [vector 4, lane 8, loop 16]>
          // CHECK-SAME: -> tensor<3xi64>
          %0 = row.topk %x : (tensor<512xf32>) -> tensor<3xi64>

          // Two lanes take each short row.
          // CHECK: plan.topk sort 2 of {{.*}}<64 = [lane 4, loop 16], 8 = [vector 4, lane 2, loop 1]>
          // CHECK: plan.topk merge 2 of %{{.*}} together 2 values
          %rows = row.view %x {offset = 0, strides = array<i64: 8, 1>} : (tensor<512xf32>) -> tensor<64x8xf32>
          %1 = row.topk %rows : (tensor<64x8xf32>) -> tensor<64x2xi64>
          %2 = row.best %rows : (tensor<64x8xf32>) -> tensor<64x2xf32>

          // CHECK: plan.topk search 33 of
          // expected-remark @+1 {{searches its row once for each pick}}
          %3 = row.topk %x : (tensor<512xf32>) -> tensor<33xi64>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [512]>
module attributes {plan.target = #plan.target<subgroup = 8, local_bytes = 4096>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 4 vector 4 {
          %x = row.load #x : tensor<512xf32>
          // CHECK: %[[IDS:.*]] = plan.buffer {{.*}} memref<2x23xi32
          // CHECK: %[[ENTRIES:.*]] = plan.buffer {{.*}} memref<2x16xi64
          // CHECK: plan.topk rank 3 of %{{.*}} via %[[IDS]], %[[ENTRIES]] block 32 strands 2 rivals 4
          %0 = row.topk %x : (tensor<512xf32>) -> tensor<3xi64>

          // CHECK: plan.topk filter 3 of
          %rows = row.view %x {offset = 0, strides = array<i64: 256, 1>} : (tensor<512xf32>) -> tensor<2x256xf32>
          %1 = row.topk %rows : (tensor<2x256xf32>) -> tensor<2x3xi64>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [512]>
module attributes {plan.target = #plan.target<subgroup = 8, features = ballot>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 vector 4 {
          %x = row.load #x : tensor<512xf32>
          // Both take the runs that a trace needs, and so find their values in the same lanes.
          // CHECK: plan.topk merge 2 of {{.*}}<4 = [lane 4, loop 1], 16 = [vector 8, lane 2, loop 1]>
          // CHECK: plan.topk trace 3 of {{.*}}<64 = [vector 8, lane 8, loop 1]>
          %rows = row.view %x {offset = 0, strides = array<i64: 16, 1>} : (tensor<512xf32>) -> tensor<4x16xf32>
          %0 = row.best %rows : (tensor<4x16xf32>) -> tensor<4x2xf32>
          %some = row.view %x {offset = 0, strides = array<i64: 1>} : (tensor<512xf32>) -> tensor<64xf32>
          %1 = row.topk %some : (tensor<64xf32>) -> tensor<3xi64>

          // No run divides this row.
          // CHECK: plan.topk sort 3 of
          %odd = row.view %x {offset = 0, strides = array<i64: 1>} : (tensor<512xf32>) -> tensor<63xf32>
          %2 = row.topk %odd : (tensor<63xf32>) -> tensor<3xi64>
        }
      }
    }
  }
}

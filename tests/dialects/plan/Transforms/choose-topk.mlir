// RUN: kgen-opt %s --split-input-file --verify-diagnostics --plan-choose-topk --mlir-print-local-scope | FileCheck %s

#x = #row.tensor<in "x" f32 pertoken [512]>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 vector 4 {
          %x = row.load #x : tensor<512xf32>
          // CHECK: plan.topk filter 3 of %{{.*}} block 16 {{.*}}<512 = [vector 4, lane 8, loop 16]>
          // CHECK-SAME: -> tensor<3xi64>
          %0 = row.topk %x : (tensor<512xf32>) -> tensor<3xi64>

          // Two lanes take each short row.
          // CHECK: plan.topk sort 2 of {{.*}}<64 = [lane 4, loop 16], 8 = [vector 4, lane 2, loop 1]>
          // CHECK: plan.topk merge 2 of %{{.*}} values
          %rows = row.view %x {offset = 0, strides = array<i64: 8, 1>} : (tensor<512xf32>) -> tensor<64x8xf32>
          %1 = row.topk %rows : (tensor<64x8xf32>) -> tensor<64x2xi64>
          %2 = row.best %rows : (tensor<64x8xf32>) -> tensor<64x2xf32>

          // CHECK: plan.topk search 17 of
          // expected-remark @+1 {{searches its row once for each pick}}
          %3 = row.topk %x : (tensor<512xf32>) -> tensor<17xi64>
        }
      }
    }
  }
}

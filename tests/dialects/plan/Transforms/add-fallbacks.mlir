// RUN: kgen-opt %s --split-input-file --plan-add-fallbacks | FileCheck %s

// A short row is not expected to be padded, so it takes the widest access that divides it.
// CHECK: plan.schedule "s" access_bytes [16, 8] {
// CHECK-NEXT: plan.launch registers 64 {
// CHECK: plan.schedule "s" fallback {
// CHECK-NEXT: plan.launch {
#long = #row.tensor<in "long" f32 pertoken [66]>
#short = #row.tensor<in "short" f32 pertoken [6]>
module attributes {plan.target = #plan.target<access_bytes = 16, features = aligned_access>} {
  plan.kernel "k" [#long, #short] {
    plan.schedule "s" {
      plan.launch registers 64 {
        plan.stage {
          %0 = row.token : tensor<i64>
        }
      }
    }
  }
}

// -----

// CHECK: plan.schedule "s" access_bytes [16] {
// CHECK-NOT: fallback
#short = #row.tensor<in "short" f32 pertoken [6]>
module attributes {plan.target = #plan.target<access_bytes = 16>} {
  plan.kernel "k" [#short] {
    plan.schedule "s" {
      plan.launch {
        plan.stage {
          %0 = row.token : tensor<i64>
        }
      }
    }
  }
}

// RUN: kgen-opt %s --split-input-file --plan-form-sweeps --mlir-print-local-scope | FileCheck %s

// Short stores come first, and share a sweep. A few long rows are swept side by side.
// CHECK: plan.sweep {
// CHECK-NEXT: row.store <out "a" {{.*}}<6 = [lane 8, group 2, loop 1]>
// CHECK-NEXT: row.store <out "b"
// CHECK: plan.sweep last {
// CHECK-NEXT: row.store <out "y" {{.*}}<2 = [register 2, loop 1], 258 = [vector 2, lane 8, group 2, loop 9]>
#y = #row.tensor<out "y" f32 pertoken [2, 258]>
#a = #row.tensor<out "a" f32 pertoken [6]>
#b = #row.tensor<out "b" f32 pertoken [6]>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#y, #a, #b] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 parts 2 vector 4 {
          %long = row.constant(1.0 : f64) : tensor<2x258xf32>
          %short = row.constant(1.0 : f64) : tensor<6xf32>
          row.store #a %short : tensor<6xf32>
          row.store #y %long {plan.last} : tensor<2x258xf32>
          row.store #b %short : tensor<6xf32>
        }
      }
    }
  }
}

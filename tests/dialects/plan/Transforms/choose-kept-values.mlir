// RUN: kgen-opt %s --split-input-file --plan-choose-kept-values --mlir-print-local-scope | FileCheck %s

// Only the value that two loops read is kept, and the sum that lanes must work on together.
// CHECK-LABEL: plan.schedule "s" {
// CHECK-NOT: plan.keep
// CHECK: row.map cos {{.*}}plan.keep = [#plan.memory<local>]
// CHECK-NEXT: plan.reduce {{.*}}plan.keep = [#plan.layout<1 = []>]
// CHECK-NOT: plan.keep
#x = #row.tensor<in "x" f32 pertoken [512]>
#y = #row.tensor<out "y" f32 pertoken [512]>
!v = tensor<512xf32>
module attributes {plan.target = #plan.target<subgroup = 8, local_bytes = 2048>} {
  plan.kernel "k" [#x, #y] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %cheap = row.map neg %x : (!v) -> !v
          %costly = row.map sin %cheap : (!v) -> !v
          %costlier = row.map cos %costly : (!v) -> !v
          %sum = plan.reduce sum %costlier accumulators 8 : (!v) -> tensor<f32>
          %each = row.view %sum {offset = 0, strides = array<i64: 0>} : (tensor<f32>) -> !v
          %y = row.map mul %costlier, %each : (!v, !v) -> !v
          row.store #y %y : !v
        }
      }
    }
  }
}

// -----

// CHECK-LABEL: plan.schedule "s" workspace_bytes 2048 {
// CHECK: row.map cos {{.*}}plan.keep = [#plan.memory<workspace at 0>]
#x = #row.tensor<in "x" f32 pertoken [512]>
#y = #row.tensor<out "y" f32 pertoken [512]>
!v = tensor<512xf32>
module attributes {plan.target = #plan.target<subgroup = 8, local_bytes = 2047>} {
  plan.kernel "k" [#x, #y] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %cheap = row.map neg %x : (!v) -> !v
          %costly = row.map sin %cheap : (!v) -> !v
          %costlier = row.map cos %costly : (!v) -> !v
          %sum = plan.reduce sum %costlier accumulators 8 : (!v) -> tensor<f32>
          %each = row.view %sum {offset = 0, strides = array<i64: 0>} : (tensor<f32>) -> !v
          %y = row.map mul %costlier, %each : (!v, !v) -> !v
          row.store #y %y : !v
        }
      }
    }
  }
}

// RUN: kgen-opt %s --split-input-file --plan-order-updates | FileCheck %s

#x = #row.tensor<inout "x" f32 pertoken [2, 2]>
#y = #row.tensor<out "y" f32 pertoken [2, 2]>
#z = #row.tensor<out "z" f32 pertoken [2, 2]>
!m = tensor<2x2xf32>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x, #y, #z] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !m
          // The update reads other elements than it writes, so it is computed whole beforehand.
          // CHECK: row.view {{.*}}plan.keep
          %turned = row.view %x {offset = 0, strides = array<i64: 1, 2>} : (!m) -> !m
          // CHECK: row.store <inout "x" {{.*}} {plan.last}
          row.store #x %turned : !m
          // CHECK: row.store <out "y" {{[^{]*}} :
          row.store #y %turned : !m
          // This one can read each element just before the update overwrites it.
          // CHECK: row.store <out "z" {{.*}} {plan.last}
          row.store #z %x : !m
        }
      }
    }
  }
}

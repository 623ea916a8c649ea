// RUN: kgen-opt %s --split-input-file --plan-unroll | FileCheck %s

#x = #row.tensor<in "x" f32 pertoken [512]>
#y = #row.tensor<out "y" f32 pertoken [512]>
!v = tensor<512xf32>
!swept = tensor<512xf32, #plan.layout<512 = [vector 4, lane 8, loop 16]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x, #y] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 unroll <whole = 32, by = 2> {
          %x = row.load #x : !v
          // CHECK: plan.stage lanes 8 {
          // CHECK: plan.reduce sum %{{.*}} unroll <whole = 8> :
          %few = row.view %x {offset = 0, strides = array<i64: 1>} : (!v) -> tensor<8xf32>
          %0 = plan.reduce sum %few : (tensor<8xf32>) -> tensor<f32>
          // CHECK: plan.reduce sum %{{.*}} unroll <by = 4> :
          %1 = plan.reduce sum %x : (!v) -> tensor<f32>

          // 32 elements are 8 turns.
          // CHECK: plan.sweep unroll <whole = 8, by = 2> {
          %y = plan.convert %x : !v to !swept
          plan.sweep {
            row.store #y %y : !swept
          }
        }
      }
    }
  }
}

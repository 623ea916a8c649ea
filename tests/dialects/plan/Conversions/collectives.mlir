// RUN: kgen-opt %s --split-input-file --plan-to-lane | FileCheck %s

#x = #row.tensor<in "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 16, loop 1]>>
!buffer = memref<1x16xf32, #plan.memory<local>>
!held = tensor<f32, #plan.layout<1 = []>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 16 {
        plan.stage lanes 16 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // CHECK-LABEL: func.func @k_0
          // CHECK: %[[VIA:.*]] = lane.scratch {count = 16
          %via = plan.buffer 64 bytes : !buffer
          // CHECK-NOT: lane.barrier
          // CHECK: lane.store %[[VIA]]
          // CHECK-NEXT: lane.barrier {whole_group = true}
          // CHECK-COUNT-2: lane.load %[[VIA]]
          // CHECK-COUNT-3: lane.butterfly
          %0 = plan.reduce sum %swept via %via accumulators 16 : (!swept, !buffer) -> !held
          // CHECK-NEXT: arith.addf
          // CHECK: lane.barrier {whole_group = false}
          plan.barrier subgroup
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [64]>
!swept = tensor<64xf32, #plan.layout<64 = [lane 8, loop 8]>>
!held = tensor<2xi64, #plan.layout<2 = [register 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : tensor<64xf32>
          %swept = plan.convert %x : tensor<64xf32> to !swept
          // Each pick of a sort is two reductions over the lanes.
          // CHECK-LABEL: func.func @k_0
          // CHECK-NOT: scf.while
          // CHECK-COUNT-4: lane.extreme
          %0 = plan.topk sort 2 of %swept : (!swept) -> !held
          // A filter loops over the candidates.
          // CHECK: scf.while
          %1 = plan.topk filter 2 of %swept block 4 : (!swept) -> !held
        }
      }
    }
  }
}

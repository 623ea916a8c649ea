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

// -----

#x = #row.tensor<in "x" f32 pertoken [64]>
!swept = tensor<64xf32, #plan.layout<64 = [vector 8, lane 8, loop 1]>>
!spread = tensor<2xi64, #plan.layout<2 = [lane 2]>>
module attributes {plan.target = #plan.target<subgroup = 8, features = ballot>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : tensor<64xf32>
          %swept = plan.convert %x : tensor<64xf32> to !swept
          // Each pick of a trace is one reduction and one ballot. The keys of its lane are fetched once.
          // CHECK-LABEL: func.func @k_0
          // CHECK: lane.extreme
          // CHECK-NOT: lane.extreme
          // CHECK: lane.ballot
          // CHECK: lane.extreme
          // CHECK-NOT: lane.extreme
          // CHECK: lane.ballot
          // CHECK-COUNT-8: lane.shuffle
          // CHECK: scf.if
          %0 = plan.topk trace 2 of %swept : (!swept) -> !spread
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [64]>
!swept = tensor<64xf32, #plan.layout<64 = [lane 8, loop 8]>>
!spread = tensor<2xi64, #plan.layout<2 = [lane 2]>>
!ids = memref<1x26xi32, #plan.memory<local>>
!entries = memref<1x16xi64, #plan.memory<local>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : tensor<64xf32>
          %swept = plan.convert %x : tensor<64xf32> to !swept
          %ids = plan.buffer 104 bytes : !ids
          %entries = plan.buffer 128 bytes : !entries
          // Each of the three steps of a ranking ends with a barrier. Too many candidates are filtered.
          // CHECK-LABEL: func.func @k_0
          // CHECK: math.ctpop
          // CHECK: scf.if
          // CHECK-COUNT-3: lane.barrier {whole_group = false}
          // CHECK: } else {
          // CHECK: scf.while
          // CHECK-COUNT-4: lane.extreme
          %0 = plan.topk rank 2 of %swept via %ids, %entries block 8 : (!swept, !ids, !entries) -> !spread
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [8, 8]>
!swept = tensor<8x8xf32, #plan.layout<8 = [loop 8], 8 = [lane 8, loop 1]>>
!best = memref<1x8xf32, #plan.memory<local>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : tensor<8x8xf32>
          %swept = plan.convert %x : tensor<8x8xf32> to !swept
          %best = plan.buffer 32 bytes : !best
          // Eight rows together take 4 + 2 + 1 exchanges, and not three each.
          // CHECK-LABEL: func.func @k_0
          // CHECK-COUNT-7: lane.butterfly
          // CHECK-NOT: lane.butterfly
          // CHECK: lane.store
          plan.topk merge 1 of %swept into %best together 8 values : (!swept, !best) -> ()
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [4]>
!held = tensor<4xf32, #plan.layout<4 = [lane 4]>>
module attributes {plan.target = #plan.target<subgroup = 8, features = free_broadcasts>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 4 {
          %x = row.load #x : tensor<4xf32>
          %held = plan.convert %x : tensor<4xf32> to !held
          %plain = plan.convert %held : !held to tensor<4xf32>
          // Each of two teams takes its own lane 1.
          // CHECK-LABEL: func.func @k_0
          // CHECK: %[[LOW:.*]] = lane.shuffle %{{.*}}, %c1_i32
          // CHECK: %[[HIGH:.*]] = lane.shuffle %{{.*}}, %c5_i32
          // CHECK: arith.select %{{.*}}, %[[LOW]], %[[HIGH]]
          %second = row.view %plain {offset = 1, strides = array<i64>} : (tensor<4xf32>) -> tensor<f32>
          %0 = plan.convert %second : tensor<f32> to tensor<f32, #plan.layout<1 = []>>
        }
      }
    }
  }
}

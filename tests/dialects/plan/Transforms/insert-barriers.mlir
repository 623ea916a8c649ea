// RUN: kgen-opt %s --split-input-file --plan-insert-barriers | FileCheck %s

// CHECK: plan.write
// CHECK: plan.barrier group{{$}}
// CHECK-NEXT: plan.read
// CHECK-NEXT: plan.read
// CHECK-NEXT: plan.reduce sum {{.*}} accumulators 16 :
// CHECK-NEXT: plan.reduce max {{.*}} reused :
// CHECK-NEXT: plan.barrier group global
// CHECK-NEXT: plan.sweep last
#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 16, loop 1]>>
!buffer = memref<1x16xf32, #plan.memory<local>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 16 {
        plan.stage lanes 16 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          %buffer = plan.buffer 64 bytes : !buffer
          plan.sweep {
            plan.write %swept into %buffer : !swept, !buffer
          }
          %0 = plan.read %buffer : !buffer to !v
          %1 = plan.read %buffer : !buffer to !v
          %2 = plan.reduce sum %swept via %buffer accumulators 16 : (!swept, !buffer) -> tensor<f32>
          %3 = plan.reduce max %swept via %buffer accumulators 16 : (!swept, !buffer) -> tensor<f32>
          plan.sweep last {
            row.store #x %swept : !swept
          }
        }
      }
    }
  }
}

// -----

// CHECK-LABEL: lockstep
// CHECK-NOT: plan.barrier
#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 16, loop 1]>>
!buffer = memref<1x16xf32, #plan.memory<local>>
module attributes {plan.target = #plan.target<subgroup = 16, features = lockstep>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 16 {
        plan.stage lanes 16 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          %buffer = plan.buffer 64 bytes : !buffer
          plan.sweep {
            plan.write %swept into %buffer : !swept, !buffer
          }
          %0 = plan.read %buffer : !buffer to !v
        }
      }
    }
  }
}

// -----

// CHECK-LABEL: plan.schedule "in the workspace"
// CHECK: plan.barrier subgroup global
#x = #row.tensor<in "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 16, loop 1]>>
!buffer = memref<1x16xf32, #plan.memory<workspace at 0>>
module attributes {plan.target = #plan.target<subgroup = 16>} {
  plan.kernel "k" [#x] {
    plan.schedule "in the workspace" {
      plan.launch threads 16 {
        plan.stage lanes 16 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          %buffer = plan.buffer 64 bytes : !buffer
          plan.sweep {
            plan.write %swept into %buffer : !swept, !buffer
          }
          %0 = plan.read %buffer : !buffer to !v
        }
      }
    }
  }
}

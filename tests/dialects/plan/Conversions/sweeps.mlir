// RUN: kgen-opt %s --split-input-file --plan-to-lane | FileCheck %s

// The loop is written out two turns at a time, and loads as widely as the schedule allows.
// CHECK-LABEL: func.func @k_0(%{{.*}}: i64, %{{.*}}: !llvm.ptr {lane.constant, lane.element = f32}
// CHECK-SAME: lane.threads = 8
// CHECK: scf.for %{{.*}} = %c0_i32 to %c8_i32
// CHECK-COUNT-2: lane.load {{.*}} -> (f32, f32, f32, f32)
// CHECK-NEXT: lane.store
// CHECK-NEXT: lane.store {{.*$}}
// CHECK-NEXT: }
#x = #row.tensor<in "x" f32 pertoken [512]>
#y = #row.tensor<out "y" f32 pertoken [512]>
!v = tensor<512xf32>
!swept = tensor<512xf32, #plan.layout<512 = [vector 4, lane 8, loop 16]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x, #y] {
    plan.schedule "s" access_bytes [16, 16] {
      plan.launch threads 8 defers_stores {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %y = plan.convert %x : !v to !swept
          plan.sweep unroll <by = 2> {
            row.store #y %y : !swept
          }
        }
      }
    }
  }
}

// -----

// With none of that stated, none of it is done.
// CHECK-LABEL: func.func @k_0
// CHECK: scf.for %{{.*}} = %c0_i32 to %c16_i32
// CHECK-COUNT-4: lane.load {{.*}} -> f32
// CHECK-NOT: lane.load
#x = #row.tensor<in "x" f32 pertoken [512]>
#y = #row.tensor<out "y" f32 pertoken [512]>
!v = tensor<512xf32>
!swept = tensor<512xf32, #plan.layout<512 = [vector 4, lane 8, loop 16]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x, #y] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %y = plan.convert %x : !v to !swept
          plan.sweep {
            row.store #y %y : !swept
          }
        }
      }
    }
  }
}

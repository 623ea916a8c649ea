// RUN: kgen-opt %s --split-input-file --cpu-insert-prefetches | FileCheck %s

// The sum has brought the row into the cache, so the sweep fetches the next one.
// CHECK-LABEL: plan.kernel
// CHECK: plan.sweep
// CHECK-NEXT: plan.prefetch [#row.tensor<in "x" f32 pertoken [512]>]
// CHECK-NEXT: row.store
#x = #row.tensor<in "x" f32 pertoken [512]>
#y = #row.tensor<out "y" f32 pertoken [512]>
!v = tensor<512xf32>
!swept = tensor<512xf32, #plan.layout<512 = [vector 4, lane 8, loop 16]>>
module attributes {plan.target = #plan.target<subgroup = 8, cache_line = 64>} {
  plan.kernel "k" [#x, #y] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %y = plan.convert %x : !v to !swept
          %0 = plan.reduce sum %x accumulators 8 : (!v) -> tensor<f32>
          plan.sweep {
            row.store #y %y : !swept
          }
        }
      }
    }
  }
}

// -----

// A first pass over the row keeps memory busy by itself.
// CHECK-LABEL: plan.kernel
// CHECK-NOT: plan.prefetch
#x = #row.tensor<in "x" f32 pertoken [512]>
#y = #row.tensor<out "y" f32 pertoken [512]>
!v = tensor<512xf32>
!swept = tensor<512xf32, #plan.layout<512 = [vector 4, lane 8, loop 16]>>
module attributes {plan.target = #plan.target<subgroup = 8, cache_line = 64>} {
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

// -----

// Four rows side by side are too many for the hardware's prefetcher.
// CHECK-LABEL: plan.kernel
// CHECK: plan.sweep
// CHECK-NEXT: plan.prefetch [#row.tensor<in "x" f32 pertoken [2, 512]>, #row.tensor<out "y" f32 pertoken [2, 512]>]
#x = #row.tensor<in "x" f32 pertoken [2, 512]>
#y = #row.tensor<out "y" f32 pertoken [2, 512]>
!v = tensor<2x512xf32>
!swept = tensor<2x512xf32, #plan.layout<2 = [register 2, loop 1], 512 = [vector 4, lane 8, loop 16]>>
module attributes {plan.target = #plan.target<subgroup = 8, cache_line = 64>} {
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

// RUN: kgen-opt %s --target-set=variant=sm90 --target-schedule="choices=wide_lanes=64,coarsen=2@8;wide_lanes=256,overlap=0" | FileCheck %s
// A stored tuning file has other names for the same settings.
// RUN: kgen-opt %s --target-set=variant=sm90 --target-schedule="choices=sweep=64,steps=2@8;sweep=256,early=0" | FileCheck %s
// RUN: kgen-opt %s --target-set=variant=avx2 --target-schedule | FileCheck %s --check-prefix=CPU
// RUN: not kgen-opt %s --target-set=variant=avx2 --target-schedule=choices=lanes=8 2>&1 | FileCheck %s --check-prefix=WRONG

// CHECK: plan.schedule "wide_lanes=64,coarsen=2,stage_registers=0,vector=8,overlap=1" max_tokens 8 {
// CHECK-NEXT: plan.launch threads 64 waits_for inputs overlaps defers_stores {
// CHECK-NEXT: plan.stage lanes 64 parts 8 vector 4 unroll <whole = 64, by = 4> {
// CHECK: plan.schedule "wide_lanes=256,{{.*}}" {
// CHECK-NEXT: plan.launch threads 256 defers_stores {
// CHECK-NEXT: plan.stage lanes 256 parts 4
// CPU: plan.launch threads 8 {
// CPU-NEXT: plan.stage lanes 8 unroll <whole = 16> {
// WRONG: 'lanes=8' is not one of its settings
#y = #row.tensor<out "y" f32 pertoken [4096]>
plan.kernel "k" [#y] {
  plan.schedule "default" {
    plan.launch {
      plan.stage {
        %y = row.constant(1.0 : f64) : tensor<4096xf32>
        row.store #y %y : tensor<4096xf32>
      }
    }
  }
}

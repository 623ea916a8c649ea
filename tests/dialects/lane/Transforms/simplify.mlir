// RUN: kgen-opt %s --split-input-file --lane-simplify | FileCheck %s

// CHECK-LABEL: func.func @f
// CHECK-NEXT: %[[SUM:.*]] = arith.addf
// CHECK-NEXT: lane.store %{{.*}}, %[[SUM]], %[[SUM]]
// CHECK-NEXT: return
func.func @f(%p: !llvm.ptr, %i: i32, %mask: i1, %x: f32) {
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  lane.store %p, %i, %mask, %a, %b {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32, f32) -> ()
  %never = arith.constant false
  %c = arith.mulf %x, %x : f32
  lane.store %p, %i, %never, %c {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32) -> ()
  return
}

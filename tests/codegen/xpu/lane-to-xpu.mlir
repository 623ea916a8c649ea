// RUN: kgen-opt %s --split-input-file --target-set=variant=portable --lane-to-xpu | FileCheck %s

// CHECK-LABEL: func.func @k
// CHECK: llvm.call spir_funccc @_Z22get_sub_group_local_idv
// CHECK: llvm.load
// CHECK: %[[BITS:.*]] = arith.bitcast %{{.*}} : f32 to i32
// CHECK: llvm.call spir_funccc @_Z21sub_group_shuffle_xorij(%[[BITS]]
// CHECK: llvm.store
func.func @k(%p: !llvm.ptr<1> {lane.element = f32}, %mask: i1) attributes {lane.threads = 32} {
  %i = lane.thread : () -> i32
  %x = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr<1>, i32) -> f32
  %y = lane.butterfly %x {distance = 1} : (f32) -> f32
  lane.store %p, %i, %mask, %y {displacement = 0, scale = 4} : (!llvm.ptr<1>, i32, i1, f32) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @fences
// CHECK-NOT: llvm.noalias
// CHECK: %[[LOCAL:.*]] = arith.constant 1 :
// CHECK: @_Z7barrierj(%[[LOCAL]])
// CHECK: %[[BOTH:.*]] = arith.constant 3 :
// CHECK: @_Z7barrierj(%[[BOTH]])
func.func @fences(%p: !llvm.ptr<1> {lane.element = f32}) attributes {lane.threads = 32} {
  lane.barrier {whole_group = true} : () -> ()
  lane.barrier {whole_group = true, global} : () -> ()
  return
}

// -----

// CHECK-LABEL: func.func @shared_by_a_subgroup
// CHECK: %[[SUBGROUP:.*]] = llvm.call spir_funccc @_Z16get_sub_group_idv
// CHECK: %[[SUBGROUP:.*]] = llvm.call spir_funccc @_Z16get_sub_group_idv
// CHECK: %[[ONE:.*]] = arith.constant 1 :
// CHECK: arith.shrui %[[SUBGROUP]], %[[ONE]]
func.func @shared_by_a_subgroup() attributes {lane.threads = 64} {
  %five = arith.constant 5 : i32
  %i = lane.thread : () -> i32
  %team = arith.shrui %i, %five : i32
  return
}

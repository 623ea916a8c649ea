// RUN: kgen-opt %s --split-input-file --lane-hoist-loads | FileCheck %s

// Only what no lane writes can pass a barrier, and only as much as has room.
// CHECK-LABEL: func.func @early
// CHECK-NEXT: lane.load %arg0, %arg2 {displacement = 0
// CHECK-NEXT: lane.barrier
// CHECK-NEXT: lane.load %arg1
// CHECK-NEXT: lane.load %arg0, %arg2 {displacement = 8
func.func @early(%in: !llvm.ptr {lane.constant}, %out: !llvm.ptr, %i: i32) attributes {lane.registers = 2} {
  lane.barrier {whole_group = true} : () -> ()
  %0 = lane.load %out, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> f32
  %1 = lane.load %in, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> f32
  %2 = lane.load %in, %i {displacement = 8, scale = 4} : (!llvm.ptr, i32) -> f32
  return
}

// CHECK-LABEL: func.func @pipelined
// CHECK: %[[FIRST:.*]] = lane.load
// CHECK: scf.for {{.*}} iter_args(%[[NOW:.*]] = %[[FIRST]])
// CHECK: %[[NEXT:.*]] = lane.load
// CHECK: lane.store {{.*}}, %[[NOW]]
// CHECK: scf.yield %[[NEXT]]
func.func @pipelined(%in: !llvm.ptr {lane.constant}, %out: !llvm.ptr, %token: i64, %mask: i1)
    attributes {lane.registers = 64, lane.pipelined} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %row = lane.advance %in, %token {scale = 32, element = f32} : (!llvm.ptr, i64) -> !llvm.ptr
  scf.for %i = %c0 to %c8 step %c1 : i32 {
    %x = lane.load %row, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> f32
    lane.store %out, %i, %mask, %x {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32) -> ()
  }
  return
}

// An entry that waits for the launch ahead reads a little of its inputs first.
// CHECK-LABEL: func.func @waiting
// CHECK-NEXT: lane.load %arg0
// CHECK-NEXT: lane.load %arg1
func.func @waiting(%in: !llvm.ptr {lane.constant}, %sums: !llvm.ptr, %i: i32) attributes {lane.waits_for_results} {
  %0 = lane.load %sums, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> f32
  %1 = lane.load %in, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> f32
  return
}

// Each step of a fused launch has the registers to itself.
// CHECK-LABEL: func.func @steps
// CHECK-NEXT: lane.barrier {global
// CHECK-NEXT: lane.load %arg0
// CHECK-NEXT: lane.barrier
func.func @steps(%in: !llvm.ptr {lane.constant}, %i: i32) attributes {lane.registers = 64} {
  lane.barrier {whole_group = true, global} : () -> ()
  lane.barrier {whole_group = true} : () -> ()
  %0 = lane.load %in, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> f32
  return
}

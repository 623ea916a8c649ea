// RUN: kgen-opt %s --lane-raise-registers | FileCheck %s

// Four floats and an i64 are live at the barrier.
// CHECK-LABEL: func.func @kept{{.*}}lane.registers = 6
func.func @kept(%in: !llvm.ptr, %i: i32, %on: i1) attributes {lane.registers = 4} {
  %0:4 = lane.load %in, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32, f32, f32)
  %1 = lane.load %in, %i {displacement = 16, scale = 8} : (!llvm.ptr, i32) -> i64
  lane.barrier {whole_group = true} : () -> ()
  lane.store %in, %i, %on, %0#0, %0#1, %0#2, %0#3 {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32, f32, f32, f32) -> ()
  lane.store %in, %i, %on, %1 {displacement = 16, scale = 8} : (!llvm.ptr, i32, i1, i64) -> ()
  return
}

// CHECK-LABEL: func.func @in_turn{{.*}}lane.registers = 4
func.func @in_turn(%in: !llvm.ptr, %i: i32, %on: i1) attributes {lane.registers = 4} {
  %0:4 = lane.load %in, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32, f32, f32)
  lane.store %in, %i, %on, %0#0, %0#1, %0#2, %0#3 {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32, f32, f32, f32) -> ()
  %1 = lane.load %in, %i {displacement = 16, scale = 8} : (!llvm.ptr, i32) -> i64
  lane.store %in, %i, %on, %1 {displacement = 16, scale = 8} : (!llvm.ptr, i32, i1, i64) -> ()
  return
}

// What a loop reads from outside stays live to its end, beside its counter.
// CHECK-LABEL: func.func @looped{{.*}}lane.registers = 7
func.func @looped(%in: !llvm.ptr, %i: i32, %on: i1) attributes {lane.registers = 4} {
  %0:4 = lane.load %in, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32, f32, f32)
  scf.for %turn = %i to %i step %i : i32 {
    lane.store %in, %turn, %on, %0#0, %0#1, %0#2, %0#3 {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32, f32, f32, f32) -> ()
    %1 = lane.load %in, %turn {displacement = 16, scale = 8} : (!llvm.ptr, i32) -> i64
    lane.store %in, %turn, %on, %1 {displacement = 16, scale = 8} : (!llvm.ptr, i32, i1, i64) -> ()
  }
  return
}

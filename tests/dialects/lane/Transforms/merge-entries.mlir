// RUN: kgen-opt %s --split-input-file --lane-merge-entries=prefix=k | FileCheck %s

// CHECK: @k_0({{.*}}lane.launches = array<i64: 0, 3>
// CHECK: @k_1({{.*}}lane.launches = array<i64: 1>
// CHECK: @k_2({{.*}}lane.launches = array<i64: 2>
// CHECK-NOT: lane.launches
// CHECK: @k_pack_5(
func.func @first(%p: !llvm.ptr {lane.element = f32}, %i: i32) attributes {lane.launches = array<i64: 0>} {
  %0:1 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32)
  return
}
func.func @other_body(%p: !llvm.ptr {lane.element = f32}, %i: i32) attributes {lane.launches = array<i64: 1>} {
  %0:2 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32)
  return
}
func.func @other_size(%p: !llvm.ptr {lane.element = f32}, %i: i32) attributes {lane.launches = array<i64: 2>, lane.threads = 64} {
  %0:1 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32)
  return
}
func.func @same(%p: !llvm.ptr {lane.element = f32}, %i: i32) attributes {lane.launches = array<i64: 3>} {
  %0:1 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32)
  return
}
func.func @pack(%p: !llvm.ptr {lane.element = f32}, %i: i32) attributes {lane.packs = 5} {
  %0:1 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32)
  return
}

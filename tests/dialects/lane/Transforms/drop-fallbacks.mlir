// RUN: kgen-opt %s --split-input-file --lane-drop-fallbacks | FileCheck %s

// CHECK: @wide(
// CHECK: @needed(
// CHECK: @plain(
// CHECK: @always_aligned(
// CHECK-NOT: @needless
func.func @wide(%p: !llvm.ptr {lane.element = f32}, %i: i32) {
  %0:2 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32)
  return
}
func.func @needed(%p: !llvm.ptr {lane.element = f32}, %i: i32) attributes {lane.fallback} {
  return
}
func.func @plain(%p: !llvm.ptr {lane.element = f32}, %i: i32) {
  %0:1 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32)
  return
}
func.func @always_aligned(%p: !llvm.ptr {lane.element = f32, lane.aligned}, %i: i32) {
  %0:2 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32)
  return
}
func.func @needless(%p: !llvm.ptr {lane.element = f32}, %i: i32) attributes {lane.fallback} {
  return
}

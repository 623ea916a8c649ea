// RUN: kgen-opt %s --split-input-file --lane-trim-loads | FileCheck %s

func.func @f(%p: !llvm.ptr, %i: i32) -> (f32, f32, f32) {
  // CHECK: lane.load {{.*}}displacement = 2 {{.*}} -> f32
  %one:4 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32, f32, f32)
  // The middle two are not aligned as a pair.
  // CHECK: lane.load {{.*}}displacement = 0 {{.*}} -> (f32, f32, f32, f32)
  %two:4 = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> (f32, f32, f32, f32)
  return %one#2, %two#1, %two#2 : f32, f32, f32
}

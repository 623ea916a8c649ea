// RUN: kgen-opt %s --split-input-file --target-set=variant=baseline --lane-to-cpu | FileCheck %s

// CHECK-LABEL: func.func @k.group
// CHECK: llvm.load {{.*}} -> vector<4xf32>
// CHECK: shuffle{{.*}} [1, 0, 3, 2]
// CHECK-LABEL: func.func @k(%{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64)
// CHECK: scf.for
// CHECK: call @k.group
func.func @k(%p: !llvm.ptr {lane.element = f32}, %mask: i1) attributes {lane.threads = 32} {
  %i = lane.thread : () -> i32
  %x = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32) -> f32
  %y = lane.butterfly %x {distance = 1} : (f32) -> f32
  lane.store %p, %i, %mask, %y {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32) -> ()
  return
}

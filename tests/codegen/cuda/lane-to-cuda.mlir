// RUN: kgen-opt %s --split-input-file --lane-to-cuda | FileCheck %s

// CHECK: func.func @k(%{{.*}}: !llvm.ptr<1> {llvm.noalias}
// CHECK: "llvm.nvvm.read.ptx.sreg.tid.x"
// CHECK: llvm.load
// CHECK: "llvm.nvvm.shfl.sync.bfly.f32"
// CHECK: scf.if
// CHECK: llvm.store
func.func @k(%p: !llvm.ptr<1> {lane.element = f32}, %mask: i1) attributes {lane.threads = 32} {
  %i = lane.thread : () -> i32
  %x = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr<1>, i32) -> f32
  %y = lane.butterfly %x {distance = 1} : (f32) -> f32
  lane.store %p, %i, %mask, %y {displacement = 0, scale = 4} : (!llvm.ptr<1>, i32, i1, f32) -> ()
  return
}

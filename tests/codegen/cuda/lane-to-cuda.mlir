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

// -----

// A word that is read only after a selection seems to be needed by its first pick.
// CHECK-LABEL: func.func @anchor
// CHECK: %[[KEY:.*]] = llvm.load
// CHECK: %[[LATE:.*]] = llvm.load
// CHECK: %[[ZERO:.*]] = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.ctaid.y"
// CHECK: %[[NOTHING:.*]] = arith.andi %[[LATE]], %[[ZERO]]
// CHECK: %[[SAME:.*]] = arith.ori %[[KEY]], %[[NOTHING]]
// CHECK: "llvm.nvvm.redux.sync.max"(%[[SAME]]
// CHECK: scf.while
// CHECK-NEXT: llvm.inline_asm {{.*}}nounroll
// CHECK: "llvm.nvvm.vote.ballot.sync"
func.func @anchor(%p: !llvm.ptr<1> {lane.element = i32}, %mask: i1) attributes {lane.threads = 32} {
  %i = lane.thread : () -> i32
  %key = lane.load %p, %i {displacement = 0, scale = 4} : (!llvm.ptr<1>, i32) -> i32
  %late = lane.load %p, %i {displacement = 32, scale = 4} : (!llvm.ptr<1>, i32) -> i32
  %best = lane.extreme %key {largest = true} : (i32) -> i32
  scf.while : () -> () {
    scf.condition(%mask)
  } do {
    scf.yield
  }
  %bits = lane.ballot %mask : (i1) -> i32
  lane.store %p, %best, %mask, %late, %bits {displacement = 0, scale = 4} : (!llvm.ptr<1>, i32, i1, i32, i32) -> ()
  return
}

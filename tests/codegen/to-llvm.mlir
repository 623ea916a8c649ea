// RUN: kgen-opt %s --split-input-file --verify-diagnostics --target-to-llvm | FileCheck %s

// CHECK: llvm.func @f
// CHECK: llvm.cond_br
// CHECK: llvm.intr.sqrt
func.func @f(%x: f32, %wanted: i1) -> f32 {
  %0 = scf.if %wanted -> f32 {
    %root = math.sqrt %x : f32
    scf.yield %root : f32
  } else {
    scf.yield %x : f32
  }
  return %0 : f32
}

// -----

func.func @not_lowered() -> i32 {
  // expected-error @+1 {{failed to legalize operation 'lane.thread'}}
  %0 = lane.thread : () -> i32
  return %0 : i32
}

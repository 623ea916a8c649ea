// RUN: kgen-opt %s --split-input-file --lane-expand-math | FileCheck %s

// CHECK-LABEL: features = fma
// CHECK: math.fma
// CHECK-NOT: math.log
module attributes {plan.target = #plan.target<features = fma>} {
  func.func @f(%x: f32) -> f32 {
    %0 = math.log %x : f32
    return %0 : f32
  }
}

// -----

// CHECK-LABEL: features = lockstep
// CHECK-NOT: math.{{fma|log}}
module attributes {plan.target = #plan.target<features = lockstep>} {
  func.func @f(%x: f32) -> f32 {
    %0 = math.log %x : f32
    return %0 : f32
  }
}

// -----

// CHECK-LABEL: features = libm
// CHECK: math.log
module attributes {plan.target = #plan.target<features = libm>} {
  func.func @f(%x: f32) -> f32 {
    %0 = math.log %x : f32
    return %0 : f32
  }
}

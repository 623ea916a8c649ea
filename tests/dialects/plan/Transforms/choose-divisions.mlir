// RUN: kgen-opt %s --split-input-file --plan-choose-divisions | FileCheck %s

#x = #row.tensor<in "x" f32 pertoken [4]>
#s = #row.tensor<in "s" f32 pertoken []>
#q = #row.tensor<out "q" f8e4m3 pertoken [4]>
!v = tensor<4xf32>

// A quantiser could tell. Its shared divisor gets an exact reciprocal, and each element a correction.
// CHECK-LABEL: row.kernel
// CHECK: row.map div {{[^{]*}} -> tensor<f32>
// CHECK-COUNT-2: row.map fma
// CHECK-NOT: row.map div
module attributes {plan.target = #plan.target<features = approximations|slow_division>} {
  row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", "", ""],
      tensors = [#x, #s, #q]} {
    %x = row.load #x : !v
    %s = row.load #s : tensor<f32>
    %each = row.view %s {offset = 0, strides = array<i64: 0>} : (tensor<f32>) -> !v
    %q = row.map div %x, %each : (!v, !v) -> !v
    row.store #q %q : !v
  }
}

// -----

// A share of its own sum stays below 1 in every round, so no reciprocal is subnormal.
// CHECK-LABEL: row.kernel
// CHECK: row.map div {{.*}}plan.approximate = true
#x = #row.tensor<in "x" f32 pertoken [2, 4]>
#y = #row.tensor<out "y" f32 pertoken [2, 4]>
!m = tensor<2x4xf32>
module attributes {plan.target = #plan.target<features = approximations>} {
  row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", ""],
      tensors = [#x, #y]} {
    %x = row.load #x : !m
    %first = row.map sigmoid %x : (!m) -> !m
    %y = row.repeat 20(%first) : (!m) -> !m {
    ^round(%c: !m):
      %sums = row.reduce sum %c {axis = 1} : (!m) -> tensor<2xf32>
      %each = row.view %sums {offset = 0, strides = array<i64: 1, 0>} : (tensor<2xf32>) -> !m
      %eps = row.constant(1.0e-6 : f64) : !m
      %divisor = row.map add %eps, %each : (!m, !m) -> !m
      %next = row.map div %c, %divisor : (!m, !m) -> !m
      row.yield %next : !m
    }
    row.store #y %y : !m
  }
}

// -----

// The same holds for a share of the whole matrix, with a floor.
// CHECK-LABEL: row.kernel
// CHECK: row.map div {{.*}}plan.approximate = true
#x = #row.tensor<in "x" f32 pertoken [2, 4]>
#y = #row.tensor<out "y" f32 pertoken [2, 4]>
!m = tensor<2x4xf32>
module attributes {plan.target = #plan.target<features = approximations>} {
  row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", ""],
      tensors = [#x, #y]} {
    %x = row.load #x : !m
    %first = row.map sigmoid %x : (!m) -> !m
    %y = row.repeat 20(%first) : (!m) -> !m {
    ^round(%c: !m):
      %flat = row.view %c {offset = 0, strides = array<i64: 1>} : (!m) -> tensor<8xf32>
      %sum = row.reduce sum %flat {axis = 0} : (tensor<8xf32>) -> tensor<f32>
      %eps = row.constant(1.0e-6 : f64) : tensor<f32>
      %floored = row.map maximum %sum, %eps : (tensor<f32>, tensor<f32>) -> tensor<f32>
      %divisor = row.view %floored {offset = 0, strides = array<i64: 0, 0>} : (tensor<f32>) -> !m
      %next = row.map div %c, %divisor : (!m, !m) -> !m
      row.yield %next : !m
    }
    row.store #y %y : !m
  }
}

// -----

// But both rows are here divided by the sum of the first, and nothing bounds the second.
// CHECK-LABEL: row.kernel
// CHECK: row.map div {{.*}}plan.approximate = false
#x = #row.tensor<in "x" f32 pertoken [2, 4]>
#y = #row.tensor<out "y" f32 pertoken [2, 4]>
!m = tensor<2x4xf32>
module attributes {plan.target = #plan.target<features = approximations>} {
  row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", ""],
      tensors = [#x, #y]} {
    %x = row.load #x : !m
    %first = row.map sigmoid %x : (!m) -> !m
    %y = row.repeat 20(%first) : (!m) -> !m {
    ^round(%c: !m):
      %sums = row.reduce sum %c {axis = 1} : (!m) -> tensor<2xf32>
      %divisor = row.view %sums {offset = 0, strides = array<i64: 0, 0>} : (tensor<2xf32>) -> !m
      %next = row.map div %c, %divisor : (!m, !m) -> !m
      row.yield %next : !m
    }
    row.store #y %y : !m
  }
}

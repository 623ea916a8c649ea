// RUN: kgen-opt %s --split-input-file --row-canonicalize | FileCheck %s

#a = #row.tensor<in "a" f32 pertoken [4]>
#b = #row.tensor<in "b" f32 pertoken [4]>
#y = #row.tensor<out "y" f32 pertoken [4]>
#z = #row.tensor<out "z" bool pertoken [4]>
!v = tensor<4xf32>

// Operands and ops take one order, so the two sums merge. Names leave the attributes.
// CHECK-LABEL: row.kernel
// CHECK-NEXT: %[[A:.*]] = row.load <in "a"
// CHECK-NEXT: %[[B:.*]] = row.load <in "b"
// CHECK-NEXT: %[[SUM:.*]] = row.map add %[[A]], %[[B]] :
// CHECK-NEXT: %[[TWO:.*]] = row.constant
// CHECK-NEXT: %[[Y:.*]] = row.map mul %[[SUM]], %[[TWO]] :
// CHECK-NEXT: row.store <out "y" {{.*}} %[[Y]]
// CHECK-NEXT: row.map lt %[[B]], %[[SUM]]
// CHECK-NEXT: row.store <out "z"
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", "", "", ""],
    tensors = [#a, #b, #y, #z]} {
  %one = row.constant(2.0 : f64) : tensor<f32>
  %two = row.view %one {offset = 0, strides = array<i64: 0>} : (tensor<f32>) -> !v
  %b = row.load #b : !v
  %a = row.load #a : !v
  %ba = row.map add %b, %a {row.name = "total"} : (!v, !v) -> !v
  %above = row.map gt %ba, %b : (!v, !v) -> tensor<4xi1>
  row.store #z %above : tensor<4xi1>
  %ab = row.map add %a, %b : (!v, !v) -> !v
  %y = row.map mul %two, %ab : (!v, !v) -> !v
  row.store #y %y : !v
}

// -----

#x = #row.tensor<in "x" f32 pertoken [8]>
#y = #row.tensor<out "y" f32 pertoken []>

// A sum of the best elements needs no ids, whether a gather or a take picks them.
// CHECK-LABEL: row.kernel
// CHECK-NOT: row.topk
// CHECK: %[[BEST:.*]] = row.best
// CHECK: row.reduce sum %[[BEST]]
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", ""],
    tensors = [#x, #y]} {
  %x = row.load #x : tensor<8xf32>
  %ids = row.topk %x : (tensor<8xf32>) -> tensor<2xi64>
  %picked = row.gather %x, %ids {axis = 0} : (tensor<8xf32>, tensor<2xi64>) -> tensor<2xf32>
  %y = row.reduce sum %picked {axis = 0} : (tensor<2xf32>) -> tensor<f32>
  row.store #y %y : tensor<f32>
}

// -----

#x = #row.tensor<inout "x" f32 pertoken []>
!s = tensor<f32>

// CHECK-LABEL: row.kernel
// CHECK: %[[ONE:.*]] = row.constant
// CHECK: row.repeat
// CHECK-NOT: row.constant
// CHECK: row.map add %{{.*}}, %[[ONE]]
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = [""],
    tensors = [#x]} {
  %x = row.load #x : !s
  %y = row.repeat 3(%x) : (!s) -> !s {
  ^round(%carried: !s):
    %one = row.constant(1.0 : f64) : !s
    %next = row.map add %one, %carried : (!s, !s) -> !s
    row.yield %next : !s
  }
  row.store #x %y : !s
}

// -----

#x = #row.tensor<in "x" f32 pertoken [8]>
#m = #row.tensor<in "m" bool pertoken [4]>
#y = #row.tensor<out "y" f32 pertoken [4]>
!v = tensor<4xf32>

// Slices keep their tensor's order, and a mask is not loaded until the longer chain is done.
// CHECK-LABEL: row.kernel
// CHECK: %[[LOW:.*]] = row.view {{.*}}offset = 0
// CHECK-NEXT: %[[HIGH:.*]] = row.view {{.*}}offset = 4
// CHECK-NEXT: row.map add %[[LOW]], %[[HIGH]]
// CHECK-NEXT: row.load <in "m"
// CHECK-NEXT: row.map where
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", "", ""],
    tensors = [#x, #m, #y]} {
  %m = row.load #m : tensor<4xi1>
  %x = row.load #x : tensor<8xf32>
  %high = row.view %x {offset = 4, strides = array<i64: 1>} : (tensor<8xf32>) -> !v
  %low = row.view %x {offset = 0, strides = array<i64: 1>} : (tensor<8xf32>) -> !v
  %sum = row.map add %high, %low : (!v, !v) -> !v
  %y = row.map where %m, %sum, %low : (tensor<4xi1>, !v, !v) -> !v
  row.store #y %y : !v
}

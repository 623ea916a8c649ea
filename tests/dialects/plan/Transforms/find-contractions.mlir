// RUN: kgen-opt %s --split-input-file --verify-diagnostics --plan-find-contractions | FileCheck %s

// The sum over the same data joins the pass, and follows the ten products.
// CHECK-LABEL: row.kernel
// CHECK: %[[X:.*]] = row.load <in "x"
// CHECK: %[[ALL:.*]] = plan.contraction {{.*}} side_sums (%[[X]]) {{.*}} -> tensor<12xf32>
// CHECK-DAG: row.view %[[ALL]] {offset = 0 {{.*}} -> tensor<10xf32>
// CHECK-DAG: row.view %[[ALL]] {offset = 10 {{.*}} -> tensor<f32>
// CHECK-NOT: row.reduce
#x = #row.tensor<in "x" f32 pertoken [4096]>
#w = #row.tensor<weight "w" f32 shared [10, 4096]>
#y = #row.tensor<out "y" f32 pertoken [10]>
#s = #row.tensor<out "s" f32 pertoken []>
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", "", "", ""],
    tensors = [#x, #w, #y, #s]} {
  %x = row.load #x : tensor<4096xf32>
  %w = row.load #w : tensor<10x4096xf32>
  %y = row.matmul %w, %x : (tensor<10x4096xf32>, tensor<4096xf32>) -> tensor<10xf32>
  %s = row.reduce sum %x {axis = 0} : (tensor<4096xf32>) -> tensor<f32>
  row.store #y %y : tensor<10xf32>
  row.store #s %s : tensor<f32>
}

// -----

// Only a weight can be packed.
// CHECK-LABEL: row.kernel
// CHECK: row.matmul
#x = #row.tensor<in "x" f32 pertoken [4096]>
#w = #row.tensor<in "w" f32 shared [10, 4096]>
#y = #row.tensor<out "y" f32 pertoken [10]>
#s = #row.tensor<out "s" f32 pertoken []>
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", "", "", ""],
    tensors = [#x, #w, #y, #s]} {
  %x = row.load #x : tensor<4096xf32>
  %w = row.load #w : tensor<10x4096xf32>
  // expected-remark @+1 {{runs token by token}}
  %y = row.matmul %w, %x : (tensor<10x4096xf32>, tensor<4096xf32>) -> tensor<10xf32>
  %s = row.reduce sum %x {axis = 0} : (tensor<4096xf32>) -> tensor<f32>
  row.store #y %y : tensor<10xf32>
  row.store #s %s : tensor<f32>
}

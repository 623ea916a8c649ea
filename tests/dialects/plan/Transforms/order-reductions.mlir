// RUN: kgen-opt %s --split-input-file --plan-order-reductions=most-accumulators=64 | FileCheck %s
// RUN: kgen-opt %s --plan-order-reductions | FileCheck %s --check-prefix=PLAIN

// CHECK: plan.reduce sum %{{[0-9]+}} : (tensor<8xf32>)
// CHECK: plan.reduce sum %[[X:[0-9]+]] * %[[X]] vector 4 accumulators 64 restart 128 :
// CHECK: plan.reduce max %{{[0-9]+}} vector 4 accumulators 64 compares_bits :
// PLAIN-COUNT-3: plan.reduce {{[^v]*}} seeded :
#x = #row.tensor<in "x" f32 pertoken [4096]>
#a = #row.tensor<out "a" f32 pertoken []>
#b = #row.tensor<out "b" f32 pertoken []>
#c = #row.tensor<out "c" f32 pertoken []>
!v = tensor<4096xf32>
module attributes {plan.target = #plan.target<subgroup = 8, lane_bytes = 16>} {
  row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", "", "", ""],
      tensors = [#x, #a, #b, #c]} {
    %x = row.load #x : !v
    %few = row.view %x {offset = 0, strides = array<i64: 1>} : (!v) -> tensor<8xf32>
    %a = row.reduce sum %few {axis = 0} : (tensor<8xf32>) -> tensor<f32>
    %squares = row.map mul %x, %x : (!v, !v) -> !v
    %b = row.reduce sum %squares {axis = 0} : (!v) -> tensor<f32>
    %sizes = row.map abs %x : (!v) -> !v
    %eps = row.constant(1.0e-4 : f64) : !v
    %floored = row.map maximum %sizes, %eps : (!v, !v) -> !v
    %c = row.reduce max %floored {axis = 0} : (!v) -> tensor<f32>
    row.store #a %a : tensor<f32>
    row.store #b %b : tensor<f32>
    row.store #c %c : tensor<f32>
  }
}

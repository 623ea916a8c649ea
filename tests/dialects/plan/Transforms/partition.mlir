// RUN: kgen-opt %s --split-input-file --plan-partition=separate-narrow | FileCheck %s

// CHECK: plan.schedule "default" workspace {workspace0 = 0 : i64} workspace_bytes 32
// CHECK-NEXT: plan.launch
// CHECK-NEXT: plan.gemm
// CHECK: row.store <workspace "workspace0"
// CHECK: plan.launch
// CHECK-NEXT: plan.stage
// CHECK-NEXT: row.load <workspace "workspace0"
// CHECK: row.store <out "narrow"
// CHECK-NOT: plan.launch
// CHECK: plan.stage
// CHECK: row.store <out "wide"
#x = #row.tensor<in "x" f32 pertoken [64]>
#w = #row.tensor<weight "w" f32 shared [4, 64]>
#wide = #row.tensor<out "wide" f32 pertoken [2048]>
#narrow = #row.tensor<out "narrow" f32 pertoken [4]>
#packing = #plan.packing<f32, lane = [output 4], step = [column 32], slice = [column 2 by 32]>
!packed = tensor<4x64xf32, #packing>
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", "", "", ""],
    tensors = [#x, #w, #wide, #narrow]} {
  %x = row.load #x : tensor<64xf32>
  %w = row.load #w : tensor<4x64xf32>
  %packed = plan.convert %w : tensor<4x64xf32> to !packed
  %slices = plan.contraction %packed, %x split <method = fma, chunk = 32, slices = 2>
      : (!packed, tensor<64xf32>) -> tensor<2x4xf32>
  %y = plan.reduce sum %slices : (tensor<2x4xf32>) -> tensor<4xf32>
  %first = row.view %y {offset = 0, strides = array<i64: 0>} : (tensor<4xf32>) -> tensor<2048xf32>
  row.store #wide %first : tensor<2048xf32>
  row.store #narrow %y : tensor<4xf32>
}

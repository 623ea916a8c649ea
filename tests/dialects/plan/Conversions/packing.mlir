// RUN: kgen-opt %s --split-input-file --plan-to-lane --lane-simplify | FileCheck %s

// The GEMM and the packer both follow the packing. Here a step is 4 words, and a slice 128.
// CHECK-LABEL: func.func @k_0
// CHECK: arith.muli %{{.*}}, %c128_i32
// CHECK: math.fma
// CHECK-LABEL: func.func @k_pack_1
// CHECK: arith.remui %{{.*}}, %c32_i32
// CHECK: lane.store
#x = #row.tensor<in "x" f32 pertoken [64]>
#w = #row.tensor<weight "w" f32 shared [4, 64]>
!packed = tensor<4x64xf32, #plan.packing<f32, lane = [output 4], step = [column 32], slice = [column 2 by 32]>>
!buffer = memref<1x32xf32, #plan.memory<local>>
module attributes {plan.target = #plan.target<subgroup = 4, features = fma|lockstep>} {
  plan.kernel "k" [#x, #w] {
    plan.schedule "s" workspace {sums = 0} workspace_bytes 32 {
      plan.launch threads 4 {
        plan.gemm {
          %x = row.load #x : tensor<64xf32>
          %w = plan.packed_load #w at 0 : !packed
          %operands = plan.buffer 128 bytes : !buffer
          %sums = plan.contraction %w, %x via %operands split <method = fma, chunk = 32, slices = 2>
              : (!packed, tensor<64xf32>, !buffer) -> tensor<2x4xf32>
          row.store <workspace "sums" f32 pertoken [2, 4]> %sums : tensor<2x4xf32>
        }
      }
    }
    plan.pack #w threads 4 {
      %w = row.load #w : tensor<4x64xf32>
      %packed = plan.convert %w : tensor<4x64xf32> to !packed
      plan.packed_store %packed at 0 : !packed
    }
  }
}

// -----

// With the two fields swapped, a slice is 4 words, and a step 8.
// CHECK-LABEL: func.func @k_0
// CHECK-NOT: %c128_i32
// CHECK: arith.muli %{{.*}}, %c8_i32
// CHECK: math.fma
// CHECK-LABEL: func.func @k_pack_1
// CHECK: arith.remui %{{.*}}, %c2_i32
#x = #row.tensor<in "x" f32 pertoken [64]>
#w = #row.tensor<weight "w" f32 shared [4, 64]>
!packed = tensor<4x64xf32, #plan.packing<f32, lane = [output 4], slice = [column 2 by 32], step = [column 32]>>
!buffer = memref<1x32xf32, #plan.memory<local>>
module attributes {plan.target = #plan.target<subgroup = 4, features = fma|lockstep>} {
  plan.kernel "k" [#x, #w] {
    plan.schedule "s" workspace {sums = 0} workspace_bytes 32 {
      plan.launch threads 4 {
        plan.gemm {
          %x = row.load #x : tensor<64xf32>
          %w = plan.packed_load #w at 0 : !packed
          %operands = plan.buffer 128 bytes : !buffer
          %sums = plan.contraction %w, %x via %operands split <method = fma, chunk = 32, slices = 2>
              : (!packed, tensor<64xf32>, !buffer) -> tensor<2x4xf32>
          row.store <workspace "sums" f32 pertoken [2, 4]> %sums : tensor<2x4xf32>
        }
      }
    }
    plan.pack #w threads 4 {
      %w = row.load #w : tensor<4x64xf32>
      %packed = plan.convert %w : tensor<4x64xf32> to !packed
      plan.packed_store %packed at 0 : !packed
    }
  }
}

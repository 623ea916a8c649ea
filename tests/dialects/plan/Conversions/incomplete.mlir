// RUN: kgen-opt %s --split-input-file --verify-diagnostics --plan-to-lane

#x = #row.tensor<inout "x" f32 pertoken [64]>
!v = tensor<64xf32>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          // expected-error @+1 {{is not fully planned: it needs a sweep}}
          row.store #x %x : !v
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [64]>
!v = tensor<64xf32>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          // expected-error @+1 {{it needs layouts for its terms and its result}}
          %0 = plan.reduce sum %x accumulators 8 : (!v) -> tensor<f32>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [64]>
!v = tensor<64xf32>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          // expected-error @+1 {{it needs a plan op in its place}}
          %0 = row.topk %x : (!v) -> tensor<2xi64>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [64]>
!v = tensor<64xf32>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          // expected-error @+1 {{it needs held layouts for what it carries}}
          %0 = row.repeat 2(%x) : (!v) -> !v {
          ^round(%carried: !v):
            row.yield %carried : !v
          }
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [64]>
#w = #row.tensor<weight "w" f32 shared [4, 64]>
#packing = #plan.packing<f32, lane = [output 4], step = [column 32], slice = [column 2 by 32]>
!packed = tensor<4x64xf32, #packing>
plan.kernel "k" [#x, #w] {
  plan.schedule "s" workspace {sums = 0} workspace_bytes 32 {
    plan.launch {
      plan.gemm {
        %x = row.load #x : tensor<64xf32>
        %w = row.load #w : tensor<4x64xf32>
        %packed = plan.convert %w : tensor<4x64xf32> to !packed
        // expected-error @+1 {{it needs a GEMM, packed weights and its buffers}}
        %slices = plan.contraction %packed, %x split <method = fma, chunk = 32, slices = 2>
            : (!packed, tensor<64xf32>) -> tensor<2x4xf32>
        row.store <workspace "sums" f32 pertoken [2, 4]> %slices : tensor<2x4xf32>
      }
    }
  }
}

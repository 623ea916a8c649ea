// RUN: kgen-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{holds only schedules and packs}}
plan.kernel "k" [] {
  %0 = row.token : tensor<i64>
}

// -----

plan.kernel "k" [] {
  // expected-error @+1 {{holds only launches}}
  plan.schedule "s" {
    %0 = row.token : tensor<i64>
  }
}

// -----

plan.kernel "k" [] {
  plan.schedule "s" {
    // expected-error @+1 {{holds only stages and GEMMs}}
    plan.launch threads 8 {
      %0 = row.token : tensor<i64>
    }
  }
}

// -----

plan.kernel "k" [] {
  // expected-error @+1 {{needs access_bytes for each of the kernel's tensors}}
  plan.schedule "s" access_bytes [16] {
    plan.launch threads 8 {
      plan.stage {
        %0 = row.token : tensor<i64>
      }
    }
  }
}

// -----

plan.kernel "k" [] {
  plan.schedule "s" {
    // expected-error @+1 {{a power of two of threads}}
    plan.launch threads 12 {
      plan.stage {
        %0 = row.token : tensor<i64>
      }
    }
  }
}

// -----

plan.kernel "k" [] {
  plan.schedule "s" {
    plan.launch threads 8 {
      // expected-error @+1 {{needs a power of two of lanes that divides the group}}
      plan.stage lanes 16 {
        %0 = row.token : tensor<i64>
      }
    }
  }
}

// -----

plan.kernel "k" [] {
  plan.schedule "s" {
    plan.launch threads 8 {
      // expected-error @+1 {{must hold one contraction, with a split}}
      plan.gemm {
        %0 = row.token : tensor<i64>
      }
    }
  }
}

// -----

plan.kernel "k" [] {
  plan.schedule "s" {
    plan.launch threads 8 {
      plan.stage {
        // expected-error @+1 {{uses "x", which is neither declared nor in the workspace}}
        %0 = row.load <in "x" f32 pertoken []> : tensor<f32>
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
      // expected-error @+1 {{must store its partial sums}}
      plan.gemm {
        %x = row.load #x : tensor<64xf32>
        %w = row.load #w : tensor<4x64xf32>
        %packed = plan.convert %w : tensor<4x64xf32> to !packed
        %slices = plan.contraction %packed, %x split <method = fma, chunk = 32, slices = 2>
            : (!packed, tensor<64xf32>) -> tensor<2x4xf32>
        %0 = row.token : tensor<i64>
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
      // expected-error @+1 {{can share tokens only among all its subgroups}}
      plan.gemm sharing 2 {
        %x = row.load #x : tensor<64xf32>
        %w = row.load #w : tensor<4x64xf32>
        %packed = plan.convert %w : tensor<4x64xf32> to !packed
        %slices = plan.contraction %packed, %x split <method = fma, chunk = 32, slices = 2>
            : (!packed, tensor<64xf32>) -> tensor<2x4xf32>
        row.store <workspace "sums" f32 pertoken [2, 4]> %slices : tensor<2x4xf32>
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
      // expected-error @+1 {{needs a buffer of 1 x 32 x 'f32'}}
      plan.gemm {
        %x = row.load #x : tensor<64xf32>
        %w = row.load #w : tensor<4x64xf32>
        %packed = plan.convert %w : tensor<4x64xf32> to !packed
        %small = plan.buffer 32 bytes : memref<1x8xf32, #plan.memory<local>>
        %slices = plan.contraction %packed, %x via %small split <method = fma, chunk = 32, slices = 2>
            : (!packed, tensor<64xf32>, memref<1x8xf32, #plan.memory<local>>) -> tensor<2x4xf32>
        row.store <workspace "sums" f32 pertoken [2, 4]> %slices : tensor<2x4xf32>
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
        // expected-error @+1 {{needs weights whose packing has the bands and columns of its split}}
        %slices = plan.contraction %packed, %x split <method = fma, chunk = 16, slices = 2>
            : (!packed, tensor<64xf32>) -> tensor<2x4xf32>
        row.store <workspace "sums" f32 pertoken [2, 4]> %slices : tensor<2x4xf32>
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
        // expected-error @+1 {{needs a target with a matrix instruction}}
        %slices = plan.contraction %packed, %x split <method = mma, chunk = 32, slices = 2>
            : (!packed, tensor<64xf32>) -> tensor<2x4xf32>
        row.store <workspace "sums" f32 pertoken [2, 4]> %slices : tensor<2x4xf32>
      }
    }
  }
}

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
%w = row.constant(1.0 : f64) : tensor<4x8xf32>
// expected-error @+1 {{needs operands of one depth}}
%0 = plan.contraction %w, %x : (tensor<4x8xf32>, tensor<16xf32>) -> tensor<4xf32>

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
%w = row.constant(1.0 : f64) : tensor<4x16xf32>
// expected-error @+1 {{with room for all its sums}}
%0 = plan.contraction %w, %x side_sums (%x) : (tensor<4x16xf32>, tensor<16xf32>, tensor<16xf32>) -> tensor<4xf32>

// -----

// expected-error @+1 {{matches no plan.packed_store}}
%0 = plan.packed_load <weight "w" f32 shared [4]> at 0 : tensor<4xf32>

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
// expected-error @+1 {{must change the layout}}
%0 = plan.convert %x : tensor<16xf32> to tensor<16xf32>

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          %m = row.constant(1.0 : f64) : tensor<4x4xf32>
          %packed = plan.convert %m : tensor<4x4xf32> to tensor<4x4xf32, #plan.packing<f32, lane = [output 4, column 4]>>
          // expected-error @+1 {{cannot read a streamed or a packed tensor}}
          %0 = plan.convert %packed : tensor<4x4xf32, #plan.packing<f32, lane = [output 4, column 4]>> to tensor<4x4xf32>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{needs a stage that has its layout's lanes and groups}}
          %0 = plan.convert %x : !v to tensor<16xf32, #plan.layout<16 = [lane 16, loop 1]>>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 4>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{cannot hold a tensor in more lanes than a subgroup has}}
          %0 = plan.convert %x : !v to tensor<16xf32, #plan.layout<16 = [lane 8, register 2]>>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{gives a layout that row.store cannot read}}
          %0 = plan.convert %x : !v to !swept
          row.store #x %0 : !swept
        }
      }
    }
  }
}

// -----

// expected-error @+1 {{needs a static shape, strides and a #plan.memory}}
%0 = plan.buffer 64 bytes : memref<1x16xf32>

// -----

// expected-error @+1 {{has too few bytes for its type}}
%0 = plan.buffer 128 bytes : memref<2x16xf32, strided<[17, 1]>, #plan.memory<local>>

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
%b = plan.buffer 32 bytes : memref<1x8xf32, #plan.memory<local>>
// expected-error @+1 {{needs a buffer with rows of 16 x 'f32'}}
plan.write %x into %b : tensor<16xf32>, memref<1x8xf32, #plan.memory<local>>

// -----

%b = plan.buffer 32 bytes : memref<1x8xf32, #plan.memory<local>>
// expected-error @+1 {{needs a buffer with rows of 8 x 'i64'}}
%0 = plan.read %b : memref<1x8xf32, #plan.memory<local>> to tensor<8xi64>

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 16 {
        plan.stage lanes 16 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{must store a tensor that is streamed over all the lanes of a stage}}
          plan.sweep {
            row.store #x %swept : !swept
          }
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{stores tensors of two layouts}}
          plan.sweep {
            row.store #x %swept : !swept
            row.store #x %x : !v
          }
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          plan.sweep {
          // expected-error @+1 {{needs a target with a cache_line}}
          plan.prefetch [#x]
            row.store #x %swept : !swept
          }
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          plan.sweep {
          // expected-error @+1 {{takes only per-token tensors}}
          plan.prefetch [#row.tensor<in "g" f32 shared [4]>]
            row.store #x %swept : !swept
          }
        }
      }
    }
  }
}

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
// expected-error @+1 {{has no axis 1}}
%0 = plan.reduce sum %x axis 1 : (tensor<16xf32>) -> tensor<f32>

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
// expected-error @+1 {{needs whole vectors and a power of two of accumulators}}
%0 = plan.reduce sum %x accumulators 3 : (tensor<16xf32>) -> tensor<f32>

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
// expected-error @+1 {{cannot restart after each step}}
%0 = plan.reduce sum %x restart 1 : (tensor<16xf32>) -> tensor<f32>

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
// expected-error @+1 {{must give 1 x 'f32'}}
%0 = plan.reduce sum %x : (tensor<16xf32>) -> tensor<2xf32>

// -----

%x = row.constant(1.0 : f64) : tensor<16xf32>
// expected-error @+1 {{has either a result or a buffer to write into}}
plan.reduce sum %x : (tensor<16xf32>) -> ()

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{needs a factor of its input's type}}
          %0 = plan.reduce sum %swept * %x accumulators 8 : (!swept, !v) -> tensor<f32>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{has a layout that would change the order of its terms}}
          %0 = plan.reduce sum %swept accumulators 16 : (!swept) -> tensor<f32>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 4>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{needs a buffer through which its subgroups exchange}}
          %0 = plan.reduce sum %swept accumulators 8 : (!swept) -> tensor<f32>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{needs rows of at least k elements}}
          %0 = plan.topk sort 17 of %swept : (!swept) -> tensor<17xi64>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{cannot give that result by merge}}
          %0 = plan.topk merge 2 of %swept : (!swept) -> tensor<2xi64>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<inout "x" f32 pertoken [16]>
!v = tensor<16xf32>
!swept = tensor<16xf32, #plan.layout<16 = [lane 8, loop 2]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : !v
          %swept = plan.convert %x : !v to !swept
          // expected-error @+1 {{can hold only the result of one row, in every lane}}
          %0 = plan.topk sort 2 of %swept : (!swept) -> tensor<2xi64, #plan.layout<2 = [lane 2]>>
        }
      }
    }
  }
}

// -----

module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [] {
    plan.schedule "s" {
      plan.launch threads 32 {
        // expected-error @+1 {{only in a fused launch}}
        plan.stage waits {
        }
      }
    }
  }
}

// -----

module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [] {
    plan.schedule "s" {
      plan.launch threads 32 fused_tokens 4 {
        // expected-error @+1 {{which it must not wait for}}
        plan.stage lanes 16 threads 16 {
        }
      }
    }
  }
}

// -----

module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [] {
    plan.schedule "s" {
      plan.launch threads 32 fused_tokens 4 {
        // expected-error @+1 {{tiles that divide}}
        plan.stage lanes 4 {
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [64]>
!swept = tensor<64xf32, #plan.layout<64 = [lane 8, loop 8]>>
module attributes {plan.target = #plan.target<subgroup = 8, features = ballot>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : tensor<64xf32>
          %swept = plan.convert %x : tensor<64xf32> to !swept
          // expected-error @+1 {{one short run and one pick in each of its lanes}}
          %0 = plan.topk trace 2 of %swept : (!swept) -> tensor<2xi64>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [64]>
!swept = tensor<64xf32, #plan.layout<64 = [lane 8, loop 8]>>
!ids = memref<1x26xi32, #plan.memory<local>>
!entries = memref<1x16xi64, #plan.memory<local>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : tensor<64xf32>
          %swept = plan.convert %x : tensor<64xf32> to !swept
          %ids = plan.buffer 104 bytes : !ids
          %entries = plan.buffer 128 bytes : !entries
          // expected-error @+1 {{takes buffers only to rank}}
          %0 = plan.topk rank 3 of %swept via %ids, %entries : (!swept, !ids, !entries) -> tensor<3xi64>
        }
      }
    }
  }
}

// -----

#x = #row.tensor<in "x" f32 pertoken [64]>
!swept = tensor<64xf32, #plan.layout<64 = [lane 8, loop 8]>>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 8 {
          %x = row.load #x : tensor<64xf32>
          %swept = plan.convert %x : tensor<64xf32> to !swept
          // expected-error @+1 {{at most one for each lane}}
          %0 = plan.topk merge 2 of %swept together 16 values : (!swept) -> tensor<2xf32>
        }
      }
    }
  }
}

// -----

module attributes {plan.target = #plan.target<subgroup = 8, unit_bytes = 1024>} {
  plan.kernel "k" [] {
    plan.schedule "s" {
      // expected-error @+1 {{a GEMM and then a stage}}
      plan.launch threads 32 fused_tokens 8 clusters 2 {
        plan.stage lanes 32 {
        }
      }
    }
  }
}

// RUN: kgen-opt %s --split-input-file --verify-diagnostics --mlir-print-local-scope | FileCheck %s

// CHECK: #plan.layout<3 = [lane 2, loop 2], 258 = [vector 2, lane 8, group 2, loop 9]>
%0 = row.iota : tensor<774xi64, #plan.layout<3 = [lane 2, loop 2], 258 = [vector 2, lane 8, group 2, register 1, loop 9]>>

// -----

// CHECK: #plan.packing<bf16, element = [column 2], lane = [output 3, term 2], step = [column 7 by 2]>
// CHECK: #plan.target<subgroup = 4, features = fma|lockstep>
module attributes {plan.a = #plan.packing<bf16, element = [column 2 by 1], lane = [output 3, term 2], step = [column 7 by 2]>,
                   plan.target = #plan.target<features = lockstep|fma, subgroup = 4>} {}

// -----

// expected-error @+1 {{expected vector, lane, group, register or loop, in that order}}
#bad = #plan.layout<8 = [lane 4, vector 2]>

// -----

// expected-error @+1 {{a layout has one or two axes}}
#bad = #plan.layout<1 = [loop 1], 1 = [loop 1], 1 = [loop 1]>

// -----

// expected-error @+1 {{a length and a radix must be positive}}
#bad = #plan.layout<8 = [lane 0]>

// -----

// expected-error @+1 {{lanes must be a power of two}}
#bad = #plan.layout<6 = [lane 3, register 2]>

// -----

// expected-error @+1 {{vector 4 does not divide 258}}
#bad = #plan.layout<258 = [vector 4, loop 65]>

// -----

// expected-error @+1 {{a layout with no loop has one axis, of lanes and registers}}
#bad = #plan.layout<8 = [vector 2, register 4]>

// -----

// expected-error @+1 {{the highest digit must have radix 9 to cover 258}}
#bad = #plan.layout<258 = [lane 32, loop 8]>

// -----

// expected-error @+1 {{only the last axis has vectors or groups}}
#bad = #plan.layout<2 = [vector 2, loop 1], 1 = [loop 1]>

// -----

// expected-error @+1 {{a packing has f32 or bf16 elements}}
#bad = #plan.packing<f16, lane = [output 4]>

// -----

// expected-error @+1 {{each field comes once, and element and lane come first}}
#bad = #plan.packing<f32, step = [column 2], lane = [output 4]>

// -----

// expected-error @+1 {{the digits of column must each count on from the one below}}
#bad = #plan.packing<f32, lane = [column 4], step = [column 2 by 8]>

// -----

// expected-error @+1 {{must be powers of two}}
#bad = #plan.target<subgroup = 12>

// -----

// expected-error @+1 {{a matrix instruction takes a whole subgroup}}
#bad = #plan.target<subgroup = 8, matrix = <weights = <bf16, lane = [column 4]>, sums = <f32, lane = [token 4]>>>

// -----

// expected-error @+1 {{a split has positive sizes, whole vectors and one or two terms}}
#bad = #plan.split<method = fma, chunk = 6, vector = 4>

// -----

// expected-error @+1 {{an unrolling must be positive}}
#bad = #plan.unroll<by = 0>

// -----

// expected-error @+1 {{the layout has 8 elements, and the tensor 6}}
!bad = tensor<6xf32, #plan.layout<8 = [register 8]>>

// -----

// expected-error @+1 {{the packing does not cover the tensor}}
!bad = tensor<5x2xf32, #plan.packing<f32, lane = [output 4], step = [column 2]>>

// RUN: kgen-opt --split-input-file --verify-diagnostics %s

%x = row.constant(1.0 : f64) : tensor<6xf32>
// expected-error @+1 {{needs whole runs and a power of two of ways}}
%0 = plan.reduce %x {combiner = 0 : i32, axis = 0, run = 4, ways = 2} : (tensor<6xf32>) -> tensor<f32>

// -----

%x = row.constant(1.0 : f64) : tensor<6xf32>
// expected-error @+1 {{must remove one axis of its input}}
%0 = plan.reduce %x {combiner = 0 : i32, axis = 0, run = 1, ways = 0} : (tensor<6xf32>) -> tensor<2xf32>

// -----

%w = row.constant(1.0 : f64) : tensor<4x128xf32>
%x = row.constant(1.0 : f64) : tensor<128xf32>
// expected-error @+1 {{has a split that does not cover its depth}}
%0 = plan.contraction %w, %x {weight_name = "w", offset = 0, split = #plan.split<bands = 1,
    chunk = 32, chunks = 1, slices = 2, run = 8, operandTerms = 1, weightTerms = 1>}
    : (tensor<4x128xf32>, tensor<128xf32>) -> tensor<2x4xf32>

// -----

plan.schedule attributes {knobs = "", max_tokens = 1, workspace_offsets = {}, workspace_bytes = 0,
                          token_multiple = 1} {
  plan.launch attributes {threads = 32, chained_tokens = 0, registers = 0} {
    // expected-error @+1 {{needs a power of two of lanes that divides the group}}
    plan.stage attributes {lanes = 64, parts = 1, run = 1} {
    ^body:
    }
  }
}

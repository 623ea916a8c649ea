// RUN: kgen-opt %s --split-input-file --verify-diagnostics

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{add takes 2 operands}}
%0 = row.map add %f : (tensor<4xf32>) -> tensor<4xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
%m = row.constant(1.0 : f64) : tensor<2x3xf32>
// expected-error @+1 {{does not broadcast}}
%0 = row.map add %f, %m : (tensor<4xf32>, tensor<2x3xf32>) -> tensor<4xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
%i = row.iota : tensor<4xi64>
// expected-error @+1 {{add takes operands of one kind}}
%0 = row.map add %f, %i : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32>

// -----

%b = row.constant(true) : tensor<4xi1>
// expected-error @+1 {{mul does not take 'i1'}}
%0 = row.map mul %b, %b : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>

// -----

%i = row.iota : tensor<4xi64>
// expected-error @+1 {{exp does not take 'i64'}}
%0 = row.map exp %i : (tensor<4xi64>) -> tensor<4xi64>

// -----

%b = row.constant(true) : tensor<4xi1>
// expected-error @+1 {{lt does not take 'i1'}}
%0 = row.map lt %b, %b : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{must give 'tensor<4xi1>'}}
%0 = row.map lt %f, %f : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{where takes a boolean first}}
%0 = row.map where %f, %f, %f : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>

// -----

// expected-error @+1 {{cannot fill}}
%0 = row.constant(1 : i64) : tensor<4xf32>

// -----

// expected-error @+1 {{must give 'tensor<i64>'}}
%0 = row.token : tensor<4xi64>

// -----

%i = row.iota : tensor<4xi64>
// expected-error @+1 {{cannot store 'i64' as bf16}}
%0 = row.round bf16 %i : (tensor<4xi64>) -> tensor<4xi64>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{reaches outside its input}}
%0 = row.view %f {offset = 1, strides = array<i64: 1>} : (tensor<4xf32>) -> tensor<4xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{has a negative stride}}
%0 = row.view %f {offset = 3, strides = array<i64: -1>} : (tensor<4xf32>) -> tensor<4xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{needs one stride for each axis}}
%0 = row.view %f {offset = 0, strides = array<i64: 1>} : (tensor<4xf32>) -> tensor<2x2xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
%i = row.iota : tensor<4xi64>
// expected-error @+1 {{cannot join}}
%0 = row.concat %f, %i {axis = 0} : (tensor<4xf32>, tensor<4xi64>) -> tensor<8xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{must give 'tensor<8xf32>'}}
%0 = row.concat %f, %f {axis = 0} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>

// -----

%i = row.iota : tensor<4xi64>
%m = row.constant(1.0 : f64) : tensor<2x3xf32>
// expected-error @+1 {{must give 'tensor<2x4xf32>'}}
%0 = row.gather %m, %i {axis = 1} : (tensor<2x3xf32>, tensor<4xi64>) -> tensor<4x3xf32>

// -----

%i = row.iota : tensor<4xi64>
%m = row.constant(1.0 : f64) : tensor<2x3xf32>
// expected-error @+1 {{needs equal leading axes}}
%0 = row.take %m, %i : (tensor<2x3xf32>, tensor<4xi64>) -> tensor<4xf32>

// -----

%b = row.constant(true) : tensor<4xi1>
// expected-error @+1 {{cannot sum booleans}}
%0 = row.reduce sum %b {axis = 0} : (tensor<4xi1>) -> tensor<i1>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{has no axis 1}}
%0 = row.cumsum %f {axis = 1} : (tensor<4xf32>) -> tensor<4xf32>

// -----

%m = row.constant(1.0 : f64) : tensor<2x3xf32>
// expected-error @+1 {{must give 'tensor<3xi64>'}}
%0 = row.argmax %m {axis = 0} : (tensor<2x3xf32>) -> tensor<2xi64>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
%m = row.constant(1.0 : f64) : tensor<2x3xf32>
// expected-error @+1 {{contracts axes of 3 and 4 elements}}
%0 = row.matmul %m, %f : (tensor<2x3xf32>, tensor<4xf32>) -> tensor<2xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
%i = row.iota : tensor<4xi64>
// expected-error @+1 {{needs a 1-D set}}
%0 = row.isin %f, %i : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xi1>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{picks more elements}}
%0 = row.topk %f : (tensor<4xf32>) -> tensor<5xi64>

// -----

// expected-error @+1 {{cannot read a whole table}}
%0 = row.load <in "t" f32 table [4]> : tensor<4xf32>

// -----

%i = row.iota : tensor<4xi64>
// expected-error @+1 {{needs a table}}
%0 = row.lookup <in "t" f32 shared []> %i : (tensor<4xi64>) -> tensor<4xf32>

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
// expected-error @+1 {{cannot write the input "x"}}
%0 = row.store <in "x" f32 pertoken [4]> %f : tensor<4xf32>

// -----

// expected-error @+1 {{must store "y" exactly once}}
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = [""],
    tensors = [#row.tensor<out "y" f32 pertoken [4]>]} {
  %0 = row.token : tensor<i64>
}

// -----

// expected-error @+1 {{must store "y" exactly once}}
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = [""],
    tensors = [#row.tensor<out "y" f32 shared [4]>]} {
  %0 = row.token : tensor<i64>
}

// -----

// expected-error @+1 {{declares "x" twice}}
row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = ["", ""],
    tensors = [#row.tensor<in "x" f32 shared [4]>, #row.tensor<in "x" i32 scalar []>]} {
  %0 = row.token : tensor<i64>
}

// -----

row.kernel "k" attributes {doc = "", parameters = {}, tensor_docs = [],
    tensors = []} {
  // expected-error @+1 {{which its kernel does not declare}}
  %0 = row.load <in "x" f32 shared [4]> : tensor<4xf32>
}

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
%0 = row.repeat 2(%f) : (tensor<4xf32>) -> tensor<4xf32> {
^bb0(%carried: tensor<4xf32>):
  %i = row.iota : tensor<4xi64>
  // expected-error @+1 {{must yield the types that its repeat carries}}
  row.yield %i : tensor<4xi64>
}

// -----

%f = row.constant(1.0 : f64) : tensor<4xf32>
row.repeat 2() : () -> () {
  // expected-error @+1 {{cannot write an output inside a repeat}}
  %0 = row.store <out "y" f32 pertoken [4]> %f : tensor<4xf32>
  row.yield
}

// -----

%ids = row.iota : tensor<8xi64>
%runs = row.constant(true) : tensor<3xi1>
// expected-error @+1 {{needs a term for each id, and a boolean for each run of them}}
%0 = row.tally %ids, %runs {operandSegmentSizes = array<i32: 1, 0, 1>} : (tensor<8xi64>, tensor<3xi1>) -> tensor<4xi64>

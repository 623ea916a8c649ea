// RUN: kgen-opt %s --split-input-file --row-count-rivals | FileCheck %s

// CHECK-LABEL: module
// CHECK-NOT: row.topk
// CHECK: %[[KEYS:.*]] = row.map orderkey
// CHECK-COUNT-3: row.view %[[KEYS]] {offset = {{[012]}} : i64, strides = array<i64: 0>}
// CHECK-NOT: row.isin
// CHECK: row.store
%x = row.load <in "x" f32 pertoken [3]> : tensor<3xf32>
%picks = row.topk %x : (tensor<3xf32>) -> tensor<2xi64>
%all = row.iota : tensor<3xi64>
%0 = row.isin %all, %picks : (tensor<3xi64>, tensor<2xi64>) -> tensor<3xi1>
row.store <out "y" bool pertoken [3]> %0 : tensor<3xi1>

// -----

// The picks must be found anyway.
// CHECK-LABEL: module
// CHECK: row.isin
%x = row.load <in "x" f32 pertoken [3]> : tensor<3xf32>
%picks = row.topk %x : (tensor<3xf32>) -> tensor<2xi64>
%all = row.iota : tensor<3xi64>
%0 = row.isin %all, %picks : (tensor<3xi64>, tensor<2xi64>) -> tensor<3xi1>
row.store <out "y" bool pertoken [3]> %0 : tensor<3xi1>
row.store <out "ids" i64 pertoken [2]> %picks : tensor<2xi64>

// -----

// These are not the row's positions.
// CHECK-LABEL: module
// CHECK: row.isin
%x = row.load <in "x" f32 pertoken [3]> : tensor<3xf32>
%picks = row.topk %x : (tensor<3xf32>) -> tensor<2xi64>
%more = row.iota : tensor<4xi64>
%0 = row.isin %more, %picks : (tensor<4xi64>, tensor<2xi64>) -> tensor<4xi1>
row.store <out "y" bool pertoken [4]> %0 : tensor<4xi1>

// -----

// The row is too long.
// CHECK-LABEL: module
// CHECK: row.isin
%x = row.load <in "x" f32 pertoken [17]> : tensor<17xf32>
%picks = row.topk %x : (tensor<17xf32>) -> tensor<2xi64>
%all = row.iota : tensor<17xi64>
%0 = row.isin %all, %picks : (tensor<17xi64>, tensor<2xi64>) -> tensor<17xi1>
row.store <out "y" bool pertoken [17]> %0 : tensor<17xi1>

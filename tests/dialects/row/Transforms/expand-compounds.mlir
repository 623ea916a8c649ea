// RUN: kgen-opt %s --split-input-file --row-expand-compounds | FileCheck %s

// CHECK-LABEL: module
// CHECK: %[[EQUAL:.*]] = row.map eq {{.*}} -> tensor<4x2xi1>
// CHECK: row.reduce max %[[EQUAL]] {axis = 1
// CHECK-NOT: row.isin
%all = row.iota : tensor<4xi64>
%some = row.iota : tensor<2xi64>
%0 = row.isin %all, %some : (tensor<4xi64>, tensor<2xi64>) -> tensor<4xi1>
row.store <out "y" bool pertoken [4]> %0 : tensor<4xi1>

// -----

// CHECK-LABEL: module
// CHECK: row.reduce max
// CHECK: row.reduce min {{.*}}xi64>
// CHECK-NOT: row.argmax
%x = row.load <in "x" f32 pertoken [4]> : tensor<4xf32>
%0 = row.argmax %x {axis = 0} : (tensor<4xf32>) -> tensor<i64>
row.store <out "y" i64 pertoken []> %0 : tensor<i64>

// -----

// CHECK-LABEL: module
// CHECK: %[[EARLIER:.*]] = row.map where
// CHECK: row.reduce sum %[[EARLIER]]
// CHECK-NOT: row.cumsum
%x = row.load <in "x" f32 pertoken [4]> : tensor<4xf32>
%0 = row.cumsum %x {axis = 0} : (tensor<4xf32>) -> tensor<4xf32>
row.store <out "y" f32 pertoken [4]> %0 : tensor<4xf32>

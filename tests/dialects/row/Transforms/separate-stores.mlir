// RUN: kgen-opt %s --split-input-file --row-separate-stores | FileCheck %s

// CHECK: %[[X:.*]] = row.load
// CHECK: %[[ROUNDED:.*]] = row.round bf16 %[[X]]
// CHECK: row.map add %[[ROUNDED]], %[[X]]
%x = row.load <in "x" f32 pertoken []> : tensor<f32>
%short = row.store <out "short" bf16 pertoken []> %x : tensor<f32>
%long = row.store <out "long" f32 pertoken []> %x : tensor<f32>
%0 = row.map add %short, %long : (tensor<f32>, tensor<f32>) -> tensor<f32>

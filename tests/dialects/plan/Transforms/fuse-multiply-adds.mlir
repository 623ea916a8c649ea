// RUN: kgen-opt %s --split-input-file --plan-fuse-multiply-adds | FileCheck %s

!s = tensor<f32>
// CHECK: %[[A:.*]] = row.load <in "a"
// CHECK: %[[B:.*]] = row.load <in "b"
%a = row.load <in "a" f32 pertoken []> : !s
%b = row.load <in "b" f32 pertoken []> : !s

// CHECK: %[[MINUS:.*]] = row.map neg %[[A]]
// CHECK: row.map fma %[[MINUS]], %[[B]], %[[B]]
%once = row.map mul %a, %b : (!s, !s) -> !s
%y = row.map sub %b, %once : (!s, !s) -> !s
row.store <out "y" f32 pertoken []> %y : !s

// Two readers must see one rounding.
// CHECK: %[[SQUARE:.*]] = row.map mul %[[A]], %[[A]]
// CHECK: row.map add %[[SQUARE]], %[[SQUARE]]
%twice = row.map mul %a, %a : (!s, !s) -> !s
%z = row.map add %twice, %twice : (!s, !s) -> !s
row.store <out "z" f32 pertoken []> %z : !s

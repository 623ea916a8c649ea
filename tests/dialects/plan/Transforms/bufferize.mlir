// RUN: kgen-opt %s --split-input-file --plan-bufferize --mlir-print-local-scope | FileCheck %s

#x = #row.tensor<in "x" f32 pertoken [12]>
#held = #plan.layout<12 = [lane 4, register 3]>
#local = #plan.memory<local>
!v = tensor<12xf32>
module attributes {plan.target = #plan.target<subgroup = 8>} {
  plan.kernel "k" [#x] {
    plan.schedule "s" {
      plan.launch threads 8 {
        plan.stage lanes 4 {
          %x = row.load #x : !v
          // CHECK: %[[EXP:.*]] = row.map exp
          // CHECK: %[[HELD:.*]] = plan.convert %[[EXP]] {{.*}} to {{.*}}[lane 4, register 3]
          // CHECK: %[[ANY:.*]] = plan.convert %[[HELD]] {{.*}} to tensor<12xf32>
          %0 = row.map exp %x {plan.keep = [#held]} : (!v) -> !v

          // The group has two tokens.
          // CHECK: %[[BUFFER:.*]] = plan.buffer 96 bytes : memref<2x12xf32, strided<[12, 1]>
          // CHECK: %[[LOG:.*]] = row.map log %[[ANY]]
          // CHECK: plan.write %[[LOG]] into %[[BUFFER]]
          // CHECK: %[[READ:.*]] = plan.read %[[BUFFER]]
          %1 = row.map log %0 {plan.keep = [#local]} : (!v) -> !v

          // CHECK: plan.write %[[READ]] into %[[NOW:[0-9]+]]
          // CHECK: row.repeat 3()
          // CHECK: plan.read %[[NOW]]
          // CHECK: plan.write %{{.*}} into %[[NEXT:[0-9]+]]
          // CHECK: %[[COPY:.*]] = plan.read %[[NEXT]]
          // CHECK: plan.write %[[COPY]] into %[[NOW]]
          %2 = row.repeat 3(%1) {plan.keep = [#local, #local]} : (!v) -> !v {
          ^round(%carried: !v):
            %next = row.map neg %carried : (!v) -> !v
            row.yield %next : !v
          }
        }
      }
    }
  }
}

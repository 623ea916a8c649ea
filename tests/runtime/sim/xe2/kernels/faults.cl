// Kernels that the executor must refuse. None of them runs on the CPU runtime.
#include "proof.h"

//: refusal=outside shows=load.ugm culprit=ugm
kernel void read_past_the_end(global const uint *in, global uint *out) {
  PUT(in[ID == 77 ? SLOTS * SLOT : ID]);
}

//: refusal=outside shows=store.ugm culprit=ugm
kernel void write_past_the_end(global const uint *in, global uint *out) {
  out[(SLOTS - 1) * SLOT + ID + 1] = IN(0);
}

//: refusal=outside shows=store.ugm culprit=ugm
kernel void write_before_the_start(global const uint *in, global uint *out) {
  out[(int)ID - 1] = IN(0);
}

//: refusal=outside shows=atomic culprit=ugm
kernel void atomic_past_the_end(global const uint *in, global uint *out) {
  atomic_add(out + (SLOTS - 1) * SLOT + ID + 1, IN(0));
}

//: refusal=outside shows=load.ugm.d32x32t culprit=ugm
SIMD16 kernel void block_read_over_the_end(global const uint *in, global uint *out) {
  uint2 values = intel_sub_group_block_read2(in + SLOTS * SLOT - 28);
  PUT(values.x + values.y);
}

//: refusal=outside shows=load_block2d culprit=ugm
SIMD16 kernel void surface_larger_than_its_allocation(global const uint *in, global uint *out) {
  uint values[2];
  int2 lastRow = (int2)(0, SLOTS - 1);
  intel_sub_group_2d_block_read_32b_2r16x1c((global void *)in, 64, 99, 4 * SLOT, lastRow, values);
  PUT(values[0] + values[1]);
}

//: refusal=outside shows=store.slm culprit=slm
kernel void write_beyond_local_array(global const uint *in, global uint *out) {
  local uint words[256];
  words[LOCAL_ID + 193] = IN(0);
  SYNC;
  PUT(words[IN(1) % 32 + 200]);
}

//: refusal=outside shows=load.slm culprit=slm
kernel void read_beyond_local_argument(global const uint *in, global uint *out, local uint *words) {
  words[LOCAL_ID] = IN(0);
  SYNC;
  PUT(words[LOCAL_ID == 9 ? LOCAL_BYTES / 4 : LOCAL_ID ^ 1]);
}

//: refusal=race shows=store.slm culprit=slm
SIMD16 kernel void two_subgroups_write(global const uint *in, global uint *out, local uint *words) {
  words[LOCAL_ID == 40 ? 3 : LOCAL_ID] = IN(0);
  SYNC;
  PUT(words[LOCAL_ID % 32]);
}

//: refusal=race shows=load.slm culprit=slm
SIMD16 kernel void read_with_no_barrier(global const uint *in, global uint *out,
                                        local uint *words) {
  words[LOCAL_ID] = IN(0);
  PUT(words[LOCAL_ID % 16]);
}

// Subgroups that run one after another get the intended values all the same.
//: refusal=race shows=load.slm culprit=slm
SIMD16 kernel void overwrite_with_no_barrier(global const uint *in, global uint *out,
                                             local uint *words) {
  words[LOCAL_ID] = IN(0);
  SYNC;
  if (LOCAL_ID < 16)
    PUT(words[LOCAL_ID + 16]);
  words[LOCAL_ID] = IN(1);
  SYNC;
  PUT(words[LOCAL_ID ^ 1]);
}

//: refusal=barrier shows=sync.bar culprit=gtwy|sync.bar
SIMD16 kernel void one_subgroup_leaves(global const uint *in, global uint *out, local uint *words) {
  if (get_sub_group_id() == 2)
    return;
  words[LOCAL_ID] = IN(0);
  SYNC;
  PUT(words[LOCAL_ID % 32]);
}

// A message to the sampler, written in vISA since the driver has no images.
//: refusal=does_not_know shows=send.smpl culprit=smpl
SIMD16 kernel void sampler_message(global const uint *in, global uint *out) {
  uint texel;
  __asm__ volatile("raw_sends.2.1.0.1 (M1, 16) 0x0:ud 0x0213a000:ud %1.0 %%null.0 %0.0"
                   : "=rw"(texel)
                   : "rw"(IN(0)));
  PUT(texel);
}

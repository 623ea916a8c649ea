// Arguments, and global, constant, local and private memory.
#include "proof.h"

//: in=bits
kernel void value_arguments(global const ulong *in, global ulong *out, char a, ulong b, ushort c,
                            float d, uint4 e, uchar f, int g) {
  PUT(a), PUT(b + IN(0)), PUT(c), PUT(as_uint(d)), PUT(e.x), PUT(e.y), PUT(e.z), PUT(e.w), PUT(f);
  PUT(g);
}

//: in=bits shows=d8u32,d16u32
kernel void gather_and_scatter(global const uint *in, global uint *out) {
  uint where = IN(0) % 4096, shuffled = ID * 37 % SLOT;
  PUT(((global const char *)in)[where]), PUT(((global const ushort *)in)[where]), PUT(in[where]);
  ((global uchar *)out)[3 * shuffled] = IN(1);
  ((global ushort *)(out + SLOT))[2 * shuffled + 1] = IN(2);
  ((global ulong *)(out + 2 * SLOT))[shuffled] = ((global const ulong *)in)[where];
}

//: in=bits shows=d32x3,d32x8,d64x2
SIMD16 kernel void vector_accesses(global const uint *in, global uint *out) {
  vstore3(vload3(ID, in + 1).zxy, ID, out);
  vstore8(vload8(ID, in).s76543210 + 1, ID, out + 4 * SLOT);
  ((global ulong2 *)(out + 12 * SLOT))[ID] = ((global const ulong2 *)in)[ID ^ 5].yx;
  vstore4(vload4(ID, (global const uchar *)in + 1), ID, (global uchar *)(out + 16 * SLOT) + 3);
}

constant uint primes[24] = {2,  3,  5,  7,  11, 13, 17, 19, 23, 29, 31, 37,
                            41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89};
constant char letters[] = "the quick brown fox jumps over the lazy dog";

//: in=bits
kernel void constant_tables(global const uint *in, global uint *out) {
  PUT(primes[IN(0) % 24]), PUT(letters[IN(1) % 43]), PUT(primes[get_group_id(0) + 3]);
}

//: in=bits
kernel void constant_argument(constant uint *in, global uint *out) {
  PUT(in[IN(0) % 1000] + in[7]);
}

//: in=bits shows=r\[a0
SIMD16 kernel void private_array_in_registers(global const uint *in, global uint *out) {
  uint values[8];
  UNROLLED for (int i = 0; i < 8; ++i) values[i] = IN(i);
  values[IN(8) % 8] += IN(9);
  PUT(values[IN(10) % 8]), PUT(values[get_group_id(0) % 8]), PUT(values[3]);
}

//: in=bits shows=private_size
kernel void private_array_in_memory(global const uint *in, global uint *out) {
  uint counts[300];
  ROLLED for (uint i = 0; i < 300; ++i) counts[i] = i * ID;
  ROLLED for (int i = 0; i < 16; ++i) counts[IN(i) % 300] += IN(i + 1);
  ROLLED for (int i = 0; i < 8; ++i) PUT(counts[IN(i) % 300] ^ counts[IN(i + 20) % 300]);
}

//: in=bits
kernel void private_insertion_sort(global const short *in, global short *out) {
  short sorted[12];
  ROLLED for (int i = 0; i < 12; ++i) {
    int j = i;
    for (; j > 0 && sorted[j - 1] > IN(i); --j)
      sorted[j] = sorted[j - 1];
    sorted[j] = IN(i);
  }
  ROLLED for (int i = 0; i < 12; ++i) PUT(sorted[i]);
}

// Keeps more values alive round a loop than the registers hold. Lanes leave it at different times.
#define CHURN(count)                                                                               \
  uint16 state[count];                                                                             \
  UNROLLED for (int i = 0; i < count; ++i) state[i] = vload16(ID + i, in);                         \
  ROLLED for (uint round = IN(0) % 3 + 1; round; --round) {                                        \
    UNROLLED for (int i = 0; i < count; ++i) state[i] += state[(i + 1) % count] ^ round;           \
  }                                                                                                \
  UNROLLED for (int i = 1; i < count; ++i) state[0] = state[0] * 3 + state[i];                     \
  vstore16(state[0], ID, out)

//: in=bits shows=spill_size
SIMD32 kernel void spill_32(global const uint *in, global uint *out) { CHURN(5); }

//: in=bits shows=spill_size
SIMD16 kernel void spill_16(global const uint *in, global uint *out) { CHURN(9); }

//: in=bits group=256 groups=2 shows=slm,sync.bar
kernel void local_tree_sum(global const uint *in, global uint *out) {
  local uint sums[256];
  sums[LOCAL_ID] = IN(0);
  for (uint step = get_local_size(0) / 2; step; step /= 2) {
    SYNC;
    if (LOCAL_ID < step)
      sums[LOCAL_ID] += sums[LOCAL_ID + step];
  }
  SYNC;
  PUT(sums[0]), PUT(sums[LOCAL_ID]);
}

//: group=16x8 groups=2x2 shows=slm
SIMD16 kernel void local_transpose(global const float *in, global float *out) {
  local float tile[8][17];
  tile[get_local_id(1)][get_local_id(0)] = IN(2);
  SYNC;
  PUT(tile[get_local_linear_id() % 8][get_local_linear_id() / 8]);
}

//: in=bits shows=slm
kernel void local_argument_sort(global const ulong *in, global ulong *out, local ulong *keys) {
  keys[LOCAL_ID] = IN(0);
  for (uint run = 2; run <= get_local_size(0); run *= 2)
    for (uint step = run / 2; step; step /= 2) {
      SYNC;
      uint other = LOCAL_ID ^ step;
      if (other > LOCAL_ID) {
        ulong mine = keys[LOCAL_ID], theirs = keys[other];
        if ((mine > theirs) == !(LOCAL_ID & run))
          keys[LOCAL_ID] = theirs, keys[other] = mine;
      }
    }
  SYNC;
  PUT(keys[LOCAL_ID]);
}

// Subgroups write neighbouring bytes of one word, which is no race.
//: in=bits group=40 shows=slm
SIMD16 kernel void local_mixed_widths(global const uint *in, global uint *out, local uchar *bytes,
                                      local uint4 *vectors) {
  local ushort shorts[41];
  bytes[LOCAL_ID * 7 % 40] = IN(0);
  shorts[LOCAL_ID + 1] = IN(1);
  vectors[LOCAL_ID] = vload4(ID, in);
  SYNC;
  uint4 vector = vectors[IN(2) % 40];
  PUT(bytes[LOCAL_ID]), PUT(shorts[40 - LOCAL_ID]);
  PUT(vector.x - vector.y + (vector.z ^ vector.w));
}

//: in=bits shows=slm
kernel void generic_pointers(global const uint *in, global uint *out) {
  local uint shared[64];
  shared[LOCAL_ID] = IN(0);
  SYNC;
  const uint *either = IN(1) & 1 ? (const uint *)shared : (const uint *)in;
  PUT(either[IN(2) % 64]);
}

//: in=bits shows=sync.bar
kernel void global_exchange_in_a_group(global const uint *in, global uint *out) {
  out[ID] = IN(0) * 3;
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[SLOT + ID] = out[ID ^ 45] + 1;
}

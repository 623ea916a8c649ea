// Block accesses and matrix instructions, against software forms.
#include "proof.h"
#ifdef REFERENCE
#include "software_forms.h"
#else
#include "hardware_forms.h"
#endif

#define PUT_ALL(values, count) UNROLLED for (int i = 0; i < count; ++i) PUT((values)[i])
#define GET_ALL(values, count) UNROLLED for (int i = 0; i < count; ++i)(values)[i] = IN(i)

//: in=bits shows=d32x64t,d32x32t
SIMD16 kernel void block_read_words(global const uint *in, global uint *out) {
  uint values[14];
  READ_BLOCK(, 8, values, in + SUBGROUP * 20);
  READ_BLOCK(, 4, values + 8, in + SUBGROUP * 64 + 1);
  READ_BLOCK(, 2, values + 12, in + SUBGROUP * 4);
  PUT_ALL(values, 14);
}

//: in=bits shows=load.ugm.d32x64t,store.ugm.d64x16t
SIMD16 kernel void block_shorts(global const ushort *in, global ushort *out) {
  ushort values[8];
  READ_BLOCK(_us, 8, values, in + SUBGROUP * 128);
  // Given an odd slice of what it has just read, IGC writes only the first element.
  ushort changed[4] = {~values[3], ~values[4], ~values[5], ~values[6]};
  WRITE_BLOCK(_us, 4, out + 8 * SLOT + SUBGROUP * 64, changed);
  PUT_ALL(values, 8);
}

//: in=bits
SIMD16 kernel void block_bytes(global const uchar *in, global uchar *out) {
  uchar values[4];
  READ_BLOCK(_uc, 4, values, in + SUBGROUP * 16);
  uchar changed[2] = {~values[1], ~values[2]};
  WRITE_BLOCK(_uc, 2, out + 4 * SLOT + SUBGROUP * 32, changed);
  PUT_ALL(values, 4);
}

//: in=bits
SIMD32 kernel void block_words_32(global const uint *in, global uint *out) {
  uint values[4];
  READ_BLOCK(, 4, values, in + SUBGROUP * 100);
  WRITE_BLOCK(, 2, out + 4 * SLOT + SUBGROUP * 64, values + 1);
  PUT_ALL(values, 4);
}

//: in=bits shows=load.slm.d32x32t,store.slm.d64x32t
SIMD16 kernel void local_blocks(global const uint *in, global uint *out) {
  local uint tile[256] __attribute__((aligned(16)));
  uint values[4];
  GET_ALL(values, 4);
  WRITE_BLOCK(, 4, tile + get_sub_group_id() * 64, values);
  SYNC;
  READ_BLOCK(, 2, values, tile + (3 - get_sub_group_id()) * 52);
  PUT_ALL(values, 2);
  PUT(tile[IN(4) % 256]);
}

//: in=bits shows=load.slm.d..x64t
SIMD16 kernel void long_local_block(global const uint *in, global uint *out) {
  local uint tile[256] __attribute__((aligned(16)));
  uint values[8];
  GET_ALL(values, 4);
  WRITE_BLOCK(, 4, tile + get_sub_group_id() * 64, values);
  SYNC;
  READ_BLOCK(, 8, values, tile + get_sub_group_id() * 16);
  PUT_ALL(values, 8);
}

//: in=bits shows=rd:0;.load.ugm.d32
SIMD16 kernel void prefetch_lines(global const uint *in, global uint *out) {
  prefetch(in + LANE * 16 + SUBGROUP, 1);
  PUT(IN(0));
}

// A surface of 192 bytes by 40 rows, whose rows are 256 bytes apart.
#define SHAPE 192, 40, 256
#define INSIDE (int2)(SUBGROUP % 8 * 4, SUBGROUP / 4)
// The 32 subgroups' blocks cross each edge and corner, and some lie wholly outside.
#define ACROSS(bits) (int2)(((int)SUBGROUP % 8 * 32 - 16) * 8 / bits, (int)SUBGROUP / 8 * 14 - 5)

//: in=bits shows=load_block2d
SIMD16 kernel void read_2d_shorts(global const ushort *in, global ushort *out) {
  ushort values[17];
  READ_2D(16, 8, 16, 2, values, in, SHAPE, INSIDE);
  READ_2D(16, 1, 16, 1, values + 16, in, SHAPE, INSIDE + 2);
  PUT_ALL(values, 17);
}

//: in=bits shows=load_block2d
SIMD16 kernel void read_2d_edges(global const uint *in, global uint *out) {
  uint values[16];
  READ_2D(32, 8, 16, 1, values, in, SHAPE, ACROSS(32));
  READ_2D(16, 16, 16, 1, values + 8, in, SHAPE, ACROSS(16));
  PUT_ALL(values, 16);
}

//: in=bits shows=load_block2d
SIMD16 kernel void read_2d_bytes(global const ushort *in, global ushort *out) {
  ushort values[8];
  READ_2D(8, 4, 32, 2, values, in, SHAPE, ACROSS(8));
  PUT_ALL(values, 8);
}

//: in=bits shows=load_block2d.ugm.d32t
SIMD16 kernel void read_2d_transposed(global const uint *in, global uint *out) {
  uint values[16];
  READ_2D_TRANSPOSED(32, 8, values, in, SHAPE, INSIDE);
  READ_2D_TRANSPOSED(32, 8, values + 8, in, SHAPE, ACROSS(32));
  PUT_ALL(values, 16);
}

// These share one description of the surface, and differ by the message's own offset.
//: in=bits shows=load_block2d.*A.\(
SIMD16 kernel void read_2d_steps(global const uint *in, global uint *out) {
  uint sums[8] = {};
  ROLLED for (int column = 0; column < 24 + SUBGROUP % 2 * 24; column += 24) {
    UNROLLED for (int step = 0; step < 3; ++step) {
      uint values[8];
      READ_2D_TRANSPOSED(32, 8, values, in, SHAPE, (int2)(column + 8 * step, SUBGROUP));
      UNROLLED for (int i = 0; i < 8; ++i) sums[i] = 3 * sums[i] + values[i];
    }
  }
  PUT_ALL(sums, 8);
}

//: in=bits shows=load_block2d.ugm.d16v,load_block2d.ugm.d8v
SIMD16 kernel void read_2d_vnni(global const uint *in, global uint *out) {
  uint values[32];
  READ_2D_VNNI(16, 16, 16, 1, values, in, SHAPE, INSIDE);
  READ_2D_VNNI(16, 16, 16, 2, values + 8, in, SHAPE, ACROSS(16));
  READ_2D_VNNI(8, 32, 16, 1, values + 24, in, SHAPE, ACROSS(8));
  PUT_ALL(values, 32);
}

//: in=bits shows=store_block2d
SIMD16 kernel void write_2d_words(global const uint *in, global uint *out) {
  uint values[8];
  GET_ALL(values, 8);
  int2 at = (int2)((int)SUBGROUP % 4 * 17 - 6, (int)SUBGROUP / 4 * 9 - 3);
  WRITE_2D(32, 8, values, out, SHAPE, at);
}

//: in=bits shows=store_block2d
SIMD16 kernel void write_2d_shorts(global const ushort *in, global ushort *out) {
  ushort values[4];
  GET_ALL(values, 4);
  WRITE_2D(16, 4, values, out, SHAPE, ACROSS(16) + (int2)(0, 2));
}

// A prefetch changes nothing, and may name what lies beyond the surface and its allocation.
//: in=bits shows=rd:0;.load_block2d
SIMD16 kernel void prefetch_2d(global const ushort *in, global ushort *out) {
  ushort values[2];
  PREFETCH_2D(16, 16, 16, 2, in, SHAPE, ACROSS(16));
  PREFETCH_2D(16, 8, 16, 2, in, SHAPE, (int2)(0, 100000));
  READ_2D(16, 2, 16, 1, values, in, SHAPE, ACROSS(16));
  PUT_ALL(values, 2);
}

// No document fixes how dpas rounds, so its operands are eighths, whose sums here are exact.
#define TO_BF16(x) as_short2(x).y
#define TO_F16(x) as_short((half)(x))
#define MULTIPLY(mad, narrow, Sum, Rows, rows)                                                     \
  {                                                                                                \
    union { Rows all; short row[rows]; } a;                                                        \
    union { int8 all; short row[16]; } b;                                                          \
    union { Sum all; float row[rows]; } sum;                                                       \
    UNROLLED for (int k = 0; k < 16; ++k) b.row[k] = narrow(IN(k));                                \
    UNROLLED for (int m = 0; m < rows; ++m) a.row[m] = narrow(IN(16 + m)), sum.row[m] = IN(24 + m);\
    sum.all = mad(a.all, b.all, sum.all);                                                          \
    PUT_ALL(sum.row, rows);                                                                        \
  }

//: in=eighths groups=2 shows=dpas.8x8.*:bf
SIMD16 kernel void dpas_bf16_8_rows(global const float *in, global float *out) {
  MULTIPLY(madBf16, TO_BF16, float8, short8, 8)
}

//: in=eighths groups=2 shows=dpas.8x1,dpas.8x2,dpas.8x4
SIMD16 kernel void dpas_bf16_few_rows(global const float *in, global float *out) {
  MULTIPLY(madBf16, TO_BF16, float, short, 1)
  MULTIPLY(madBf16, TO_BF16, float2, short2, 2)
  MULTIPLY(madBf16, TO_BF16, float4, short4, 4)
}

//: in=eighths groups=2 shows=dpas.8x8.*:hf,dpas.8x2
SIMD16 kernel void dpas_f16(global const float *in, global float *out) {
  MULTIPLY(madF16, TO_F16, float8, short8, 8)
  MULTIPLY(madF16, TO_F16, float2, short2, 2)
}

// A product whose depth ends within a block, with B stored both as it is and transposed.
//: in=eighths groups=2 shows=dpas,load_block2d,store_block2d
SIMD16 kernel void tiled_product(global const half *in, global float *out) {
  int row = SUBGROUP / 2 * 8, column = SUBGROUP % 2 * 16;
  float8 plain = 0, transposed = 0;
  ROLLED for (int k = 0; k < 40; k += 16) {
    short8 a;
    int8 b, c;
    READ_2D(16, 8, 16, 1, &a, in, 80, 30, 128, (int2)(k, row));
    READ_2D_VNNI(16, 16, 16, 1, &b, in + 4096, 64, 40, 64, (int2)(column, k));
    READ_2D_TRANSPOSED(32, 8, &c, in + 8192, 80, 28, 96, (int2)(k / 2, column));
    plain = madF16(a, b, plain);
    transposed = madF16(a, c, transposed);
  }
  WRITE_2D(32, 8, &plain, out, 128, 30, 128, (int2)(column, row));
  WRITE_2D(32, 8, &transposed, out + 1024, 112, 30, 128, (int2)(column, row));
}

// Ids, and what lanes exchange. Floats are eighths, so that every order of a sum is exact.
#include "proof.h"

#define SHUFFLES(x, choice)                                                                        \
  PUT(intel_sub_group_shuffle(x, (uint)(choice) % get_sub_group_size())),                          \
      PUT(intel_sub_group_shuffle_xor(x, 1u)), PUT(intel_sub_group_shuffle_xor(x, 6u)),            \
      PUT(sub_group_broadcast(x, 5u)), PUT(sub_group_broadcast(x, (uint)get_group_id(0) % 8))
#define SLIDES(x, y, choice)                                                                       \
  PUT(intel_sub_group_shuffle_down(x, y, 3u)), PUT(intel_sub_group_shuffle_up(x, y, 5u)),          \
      PUT(intel_sub_group_shuffle_down(x, y, (uint)(choice) % 16))
#define REDUCTIONS(x)                                                                              \
  PUT(sub_group_reduce_add(x)), PUT(sub_group_reduce_min(x)), PUT(sub_group_reduce_max(x))
#define SCANS(x)                                                                                   \
  PUT(sub_group_scan_inclusive_add(x)), PUT(sub_group_scan_exclusive_add(x)),                      \
      PUT(sub_group_scan_inclusive_max(x)), PUT(sub_group_scan_exclusive_min(x))
#define SUBGROUP_IDS                                                                               \
  PUT(LANE), PUT(get_sub_group_id()), PUT(get_sub_group_size()), PUT(get_num_sub_groups())

//: in=bits shows=r\[a0
SIMD16 kernel void shuffle_16(global const uint *in, global uint *out) {
  uint x = IN(0);
  SHUFFLES(x, IN(1)), SLIDES(x, IN(2), IN(3));
}

//: in=bits shows=r\[a0
SIMD32 kernel void shuffle_32(global const uint *in, global uint *out) {
  uint x = IN(0);
  SHUFFLES(x, IN(1)), SLIDES(x, IN(2), IN(3)), PUT(intel_sub_group_shuffle_xor(x, 16u));
}

//: in=bits
SIMD32 kernel void shuffle_longs(global const ulong *in, global ulong *out) {
  ulong x = IN(0);
  SHUFFLES(x, IN(1));
}

//: in=bits
SIMD16 kernel void shuffle_narrow(global const ushort *in, global ushort *out) {
  ushort x = IN(0);
  uchar y = IN(1);
  SHUFFLES(x, IN(2)), SHUFFLES(y, IN(3));
}

//: in=bits
SIMD16 kernel void reduce_16(global const int *in, global int *out) {
  int x = IN(0) >> 6;
  uint y = IN(1);
  REDUCTIONS(x), REDUCTIONS(y);
}

//: in=eighths
SIMD32 kernel void reduce_floats_32(global const float *in, global float *out) {
  float x = IN(0);
  REDUCTIONS(x), SCANS(x);
}

//: in=bits
SIMD16 kernel void scan_16(global const int *in, global int *out) {
  int x = IN(0) >> 6;
  SCANS(x);
}

//: in=bits
SIMD32 kernel void scan_32(global const uint *in, global uint *out) {
  uint x = IN(0);
  SCANS(x), REDUCTIONS(x);
}

//: in=bits
SIMD16 kernel void reduce_and_scan_longs(global const ulong *in, global ulong *out) {
  ulong x = IN(0);
  REDUCTIONS(x), PUT(sub_group_scan_inclusive_add(x));
}

//: in=eighths
SIMD16 kernel void butterfly_sums(global const float *in, global float *out) {
  float four = IN(0), sixteen = IN(1);
  UNROLLED for (uint step = 2; step; step /= 2) four += intel_sub_group_shuffle_xor(four, step);
  UNROLLED for (uint step = 8; step; step /= 2) {
    sixteen += intel_sub_group_shuffle_xor(sixteen, step);
  }
  PUT(four), PUT(sixteen);
}

//: in=bits
SIMD32 kernel void votes(global const uint *in, global uint *out) {
  uint x = IN(0);
  PUT(sub_group_any(x % 40 == 0)), PUT(sub_group_all(x % 50 != 1)), PUT(sub_group_ballot(x & 4).x);
}

//: in=bits
SIMD16 kernel void vote_to_leave_a_loop(global const uint *in, global uint *out) {
  uint x = IN(0) >> 10;
  while (sub_group_any(x > 1000)) {
    uint largest = sub_group_reduce_max(x);
    if (x > largest / 2)
      x /= 3;
    PUT(largest);
  }
  PUT(x);
}

//: in=bits group=24 groups=5
SIMD16 kernel void partial_subgroup_16(global const uint *in, global uint *out) {
  uint x = IN(0);
  SUBGROUP_IDS, REDUCTIONS(x), SCANS(x), SHUFFLES(x, IN(1)), PUT(sub_group_all(x != 0));
}

//: in=bits group=51 groups=5
SIMD32 kernel void partial_subgroup_32(global const uint *in, global uint *out) {
  uint x = IN(0);
  SUBGROUP_IDS, REDUCTIONS(x), PUT(sub_group_scan_inclusive_add(x)), PUT(sub_group_all(x != 0));
}

//: in=bits group=128 groups=4 shows=sync.bar
SIMD16 kernel void group_collectives(global const uint *in, global uint *out) {
  uint x = IN(0);
  PUT(work_group_reduce_add(x)), PUT(work_group_scan_inclusive_max(x));
  PUT(work_group_broadcast(x, 77)), PUT(work_group_any(x % 150 == 0));
}

void putIds(global uint *out) {
  UNROLLED for (uint axis = 0; axis < 3; ++axis) {
    PUT(get_global_id(axis)), PUT(get_local_id(axis)), PUT(get_group_id(axis));
    PUT(get_global_size(axis)), PUT(get_local_size(axis)), PUT(get_num_groups(axis));
  }
  PUT(get_local_linear_id()), PUT(get_global_linear_id());
}

//: group=5x3x2 groups=2x4x2
SIMD16 kernel void ids_in_odd_groups(global const uint *in, global uint *out) { putIds(out); }

//: group=4x2x8 groups=1x2x3
SIMD32 kernel void ids_in_even_groups(global const uint *in, global uint *out) { putIds(out); }

//: group=8x4x2 groups=2x2x2
__attribute__((reqd_work_group_size(8, 4, 2)))
kernel void ids_in_required_groups(global const uint *in, global uint *out) { putIds(out); }

// Conversions between all types, in every rounding mode. Those without `_sat` stay in range.
#include "proof.h"

#define ROUNDINGS(convert, x)                                                                      \
  PUT(convert##_rte(x)), PUT(convert##_rtz(x)), PUT(convert##_rtp(x)), PUT(convert##_rtn(x))

#ifdef REFERENCE
#define intel_convert_bfloat16_as_ushort roundToBf16
#define intel_convert_bfloat162_as_ushort2(pair) (ushort2)(roundToBf16(pair.x), roundToBf16(pair.y))
#define intel_convert_as_bfloat16_float(bits) as_float((uint)(bits) << 16)
ushort roundToBf16(float x) {
  uint bits = as_uint(x);
  return isnan(x) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
#endif

//: in=range:-30000:30000
kernel void float_to_int(global const float *in, global long *out) {
  float x = IN(0);
  ROUNDINGS(convert_int, x), ROUNDINGS(convert_uint, fabs(x) * 1e5f), PUT((short)x);
  PUT((long)(x * 1e12f)), PUT((uchar)(fabs(x) * 0x1p-7f));
}

//:
kernel void float_to_int_saturated(global const float *in, global int *out) {
  float x = IN(0);
  ROUNDINGS(convert_int_sat, x);
#ifdef REFERENCE
  x = isnan(x) ? 0 : x; // OpenCL asks for 0, and the CPU runtime gives UINT_MAX.
#endif
  ROUNDINGS(convert_uint_sat, x);
}

//: shows=\(sat\)
SIMD16 kernel void float_to_narrow_saturated(global const float *in, global int *out) {
  float x = IN(0);
  ROUNDINGS(convert_char_sat, x), ROUNDINGS(convert_ushort_sat, x);
  PUT(convert_uchar_sat(x)), PUT(convert_short_sat_rte(x));
}

//:
kernel void float_to_long_saturated(global const float *in, global long *out) {
  float x = IN(0);
  ROUNDINGS(convert_long_sat, x), PUT(convert_ulong_sat(x));
}

//:
kernel void int_to_float(global const int *in, global float *out) {
  int x = IN(0);
  ROUNDINGS(convert_float, x), ROUNDINGS(convert_float, (uint)x);
  PUT((char)x), PUT((uchar)(x >> 8)), PUT((short)x), PUT((ushort)x);
}

//:
SIMD16 kernel void long_to_float(global const long *in, global float *out) {
  long x = IN(0);
  ROUNDINGS(convert_float, x), ROUNDINGS(convert_float, (ulong)x);
}

//:
kernel void integer_narrowing(global const long *in, global long *out) {
  long x = IN(0);
  int y = IN(1);
  PUT(convert_int_sat(x)), PUT(convert_uint_sat(x)), PUT(convert_ulong_sat(x));
  PUT(convert_long_sat((ulong)x)), PUT(convert_short_sat(x)), PUT(convert_uchar_sat(y));
  PUT(convert_char_sat(y)), PUT(convert_ushort_sat(y)), PUT(convert_int_sat((uint)y));
  PUT(convert_char_sat((ushort)y)), PUT((char)x), PUT((ushort)x), PUT((int)x);
}

//: shows=:hf
kernel void float_to_half(global const float *in, global half *out) {
  float x = IN(0);
  vstore_half_rte(x, ID, out);
  vstore_half_rtz(x, ID, out + SLOT);
  vstore_half_rtp(x, ID, out + 2 * SLOT);
  vstore_half_rtn(x, ID, out + 3 * SLOT);
  vstore_half2((float2)(IN(1), IN(2) * 0x1p-16f), ID, out + 4 * SLOT);
}

//: shows=:hf
SIMD16 kernel void half_to_wider(global const half *in, global float *out) {
  half x = IN(0);
  float4 four = vload_half4(ID, in + SLOT);
  PUT(x), PUT(four.x), PUT(four.y), PUT(four.z), PUT(four.w);
  PUT(convert_short_sat_rte(x)), PUT(convert_int_sat(x)), PUT(convert_uchar_sat(x));
}

//: shows=:hf
kernel void integer_to_half(global const short *in, global half *out) {
  short x = IN(0);
  ROUNDINGS(convert_half, x), PUT((uchar)x), PUT(x * 3);
}

//: shows=:bf
kernel void bf16_rounding(global const float *in, global float *out) {
  float tie = as_float((as_uint(IN(1)) & 0xffff0000) | 0x8000);
  PUT(intel_convert_as_bfloat16_float(intel_convert_bfloat16_as_ushort(IN(0))));
  PUT(intel_convert_as_bfloat16_float(intel_convert_bfloat16_as_ushort(tie)));
  PUT(intel_convert_as_bfloat16_float((ushort)as_uint(IN(2))));
}

// Each lands in its half of a word. The second pair is one that all lanes share.
//: shows=<2>:bf
kernel void bf16_pairs(global const float *in, global float *out) {
  float2 own = (float2)(IN(0), IN(1) * 0x1p-120f), shared = (float2)(in[3], in[5]);
  uint words[2] = {as_uint(intel_convert_bfloat162_as_ushort2(own)),
                   as_uint(intel_convert_bfloat162_as_ushort2(shared))};
  UNROLLED for (int i = 0; i < 2; ++i) {
    PUT(as_float(words[i] << 16)), PUT(as_float(words[i] & 0xffff0000));
  }
}

//: shows=:df
kernel void double_to_float(global const double *in, global float *out) {
  double x = IN(0);
  ROUNDINGS(convert_float, x), ROUNDINGS(convert_float, IN(1) * 0x1p-130);
}

//: shows=:df
SIMD16 kernel void double_to_integer(global const double *in, global long *out) {
  double x = IN(0);
  ROUNDINGS(convert_int_sat, x), PUT(convert_uint_sat(x)), PUT(convert_long_sat_rte(x));
  PUT(convert_ulong_sat(x));
}

//: shows=:df
kernel void widen_to_double(global const long *in, global double *out) {
  long x = IN(0);
  ROUNDINGS(convert_double, x), PUT((ulong)x), PUT((int)x), PUT((uint)x), PUT(as_float((int)x));
}

// Integers of every width. Arithmetic that may wrap is unsigned.
#include "proof.h"

#define COMPARISONS(a, b) ((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a > b) << 4)
#define SATURATING(a, b)                                                                           \
  PUT(add_sat(a, b)), PUT(sub_sat(a, b)), PUT(hadd(a, b)), PUT(rhadd(a, b)), PUT(abs(a)),          \
      PUT(abs_diff(a, b)), PUT(min(a, b)), PUT(max(a, b))
#define BIT_COUNTS(a, b) PUT(clz(a)), PUT(ctz(a)), PUT(popcount(a)), PUT(rotate(a, b))

//:
kernel void long_add(global const ulong *in, global ulong *out) {
  ulong a = IN(0), b = IN(1);
  PUT(a + b), PUT(a - b), PUT(-a), PUT(a + b + IN(2)), PUT(a + 0x1ffffffffUL);
  PUT(a + (uint)b), PUT(a - (long)(int)b), PUT((a & b) | (~a ^ IN(2)));
}

//: shows=mach
SIMD16 kernel void long_multiply(global const ulong *in, global ulong *out) {
  ulong a = IN(0), b = IN(1);
  PUT(a * b), PUT(a * 0x9e3779b97f4a7c15UL + b), PUT((ulong)(uint)a * (uint)b);
  PUT((long)(int)a * (int)b), PUT(a * 10);
}

//:
kernel void long_multiply_high(global const ulong *in, global ulong *out) {
  ulong a = IN(0), b = IN(1);
  PUT(mul_hi(a, b)), PUT(mul_hi((long)a, (long)b)), PUT(mad_hi(a, b, IN(2)));
}

//: shows=asr
kernel void long_shifts(global const ulong *in, global ulong *out) {
  ulong a = IN(0), b = IN(1);
  PUT(a << b), PUT(a >> b), PUT((long)a >> b), PUT(a << 33), PUT(a >> 7), PUT((long)a >> 45);
  BIT_COUNTS(a, b);
}

//:
SIMD16 kernel void long_divide_unsigned(global const ulong *in, global ulong *out) {
  ulong a = IN(0), b = max(IN(1), 1UL);
  PUT(a / b), PUT(a % b), PUT(a / 1000003);
}

//:
SIMD16 kernel void long_divide_signed(global const long *in, global long *out) {
  long a = max(IN(0), -LONG_MAX), b = IN(1) ? IN(1) : 3;
  PUT(a / b), PUT(a % b), PUT(a / -7);
}

//:
SIMD32 kernel void long_compare(global const long *in, global long *out) {
  long a = IN(0), b = IN(1);
  ulong c = a, d = b;
  PUT(COMPARISONS(a, b)), PUT(COMPARISONS(c, d)), PUT(min(a, b)), PUT(max(c, d)), PUT(abs(a));
  PUT(add_sat(a, b)), PUT(sub_sat(c, d));
}

//:
kernel void int_saturate(global const int *in, global int *out) {
  int a = IN(0), b = IN(1);
  uint c = a, d = b;
  SATURATING(a, b), SATURATING(c, d), PUT(mad_sat(a, b, IN(2))), PUT(clamp(a, -5, 70000));
  PUT(COMPARISONS(a, b)), PUT(COMPARISONS(c, d));
}

//: shows=mach,macl
SIMD32 kernel void int_multiply(global const uint *in, global uint *out) {
  uint a = IN(0), b = IN(1), c = IN(2);
  PUT(a * b), PUT(a * b + c), PUT(mul_hi(a, b)), PUT(mul_hi((int)a, (int)b)), PUT(a * 1000);
  PUT(mul24(a >> 20, b >> 12)), PUT(mad24((int)a >> 17, (int)b >> 17, (int)c >> 2));
  PUT((ushort)a * (uint)(ushort)b + c), PUT((short)a * (char)b), PUT(a + b - c);
}

//: shows=lzd,cbit,bfn,rol
kernel void int_bits(global const uint *in, global uint *out) {
  uint a = IN(0), b = IN(1), c = IN(2);
  BIT_COUNTS(a, b), PUT(bitselect(a, b, c)), PUT((a & b) ^ (a & c) ^ (b & c)), PUT(~a & b);
  PUT(a << b), PUT(a >> b), PUT((int)a >> b), PUT(a >> 5 & 0x3ff), PUT((int)(a << 9) >> 20);
  PUT(as_uint(as_uchar4(a).wzyx)), PUT(upsample((ushort)a, (ushort)b)), PUT(a >> 7 | a << 25);
}

//:
kernel void int_divide(global const int *in, global int *out) {
  int a = max(IN(0), -INT_MAX), b = IN(1) ? IN(1) : 3;
  // IGC gives a signed and an unsigned division of the same operands one result.
  uint c = IN(2);
  PUT(a / b), PUT(a % b), PUT(c / (uint)b), PUT(c % (uint)b);
  PUT(a / 7), PUT(a % -16), PUT((uint)a / 641);
}

//:
SIMD16 kernel void short_saturate(global const short *in, global short *out) {
  short a = IN(0), b = IN(1);
  ushort c = a, d = b;
  SATURATING(a, b), SATURATING(c, d), PUT(mad_sat(a, b, IN(2))), PUT(COMPARISONS(a, b));
}

//:
SIMD32 kernel void short_arithmetic(global const short *in, global short *out) {
  short a = IN(0), b = IN(1) ? IN(1) : 3;
  ushort c = a, d = b;
  BIT_COUNTS(c, d), PUT(a * b), PUT(mul_hi(a, b)), PUT(mul_hi(c, d)), PUT(a >> (b & 15));
  PUT(c >> (d & 15)), PUT(a / b), PUT(a % b), PUT(c / d);
}

//:
SIMD32 kernel void char_saturate(global const char *in, global char *out) {
  char a = IN(0), b = IN(1);
  uchar c = a, d = b;
  SATURATING(a, b), SATURATING(c, d), PUT(mad_sat(c, d, (uchar)IN(2))), PUT(COMPARISONS(c, d));
}

//:
SIMD16 kernel void char_arithmetic(global const char *in, global char *out) {
  char a = IN(0), b = IN(1) ? IN(1) : 3;
  uchar c = a, d = b;
  BIT_COUNTS(c, d), PUT(a * b), PUT(mul_hi(a, b)), PUT(a >> (b & 7)), PUT(c << (d & 7));
  PUT(a / b), PUT(c % d);
}

//: in=bits
kernel void packed_vectors(global const uint *in, global uint *out) {
  uchar4 a = as_uchar4(IN(0)), b = as_uchar4(IN(1));
  short2 c = as_short2(IN(2)), d = as_short2(IN(3));
  PUT(as_uint(a + b)), PUT(as_uint(a > b)), PUT(as_uint(shuffle2(a, b, as_uchar4(IN(4)))));
  PUT(as_uint(select(c, d, c < d))), PUT(as_uint(sub_sat(c, d.yx))), PUT(any(c) + 2 * all(d));
  int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  PUT(products.x + products.y + products.z + products.w + c.x);
}

// What every lane shares is computed once, with other regions than lane-wise code has.
//: in=bits
kernel void scalar_arithmetic(global const ulong *in, global ulong *out) {
  ulong a = in[get_group_id(0)], b = in[get_group_id(0) + 100];
  PUT(a * b), PUT(a >> b), PUT(mul_hi((int)a, (int)b)), PUT((uint)a / ((uint)b >> 20 | 1));
  PUT(a < b ? (char)a : (ushort)b), PUT(clz((uint)a >> (b & 31))), PUT(a - b + ID);
}

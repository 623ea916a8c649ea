// Float arithmetic. Where OpenCL gives a bound, the reference computes in double and rounds once.
#include "proof.h"

#ifdef REFERENCE
#define WIDE(x) ((double)(x))
#define ROUGH(function, x) function(WIDE(x))
#else
#define WIDE(x) (x)
#define ROUGH(function, x) half_##function(x)
#endif

// fmin and fmax may give either zero when they meet both.
#define WITHOUT_ZERO_SIGN(x) ((x) + 0)

//:
kernel void float_arithmetic(global const float *in, global float *out) {
  float a = IN(0), b = IN(1);
  PUT(a + b), PUT(a - b), PUT(a * b), PUT(-a), PUT(-fabs(a) * b), PUT(a * b + IN(2)), PUT(a * 0);
  PUT(copysign(a, b));
}

//: shows=sel.*\(le\),sel.*\(eq\),sel.*\(gt\)
SIMD16 kernel void choose_what_is_compared(global const float *in, global float *out) {
  float a = IN(0), b = IN(1), c = IN(2);
  PUT(a <= b ? a : b), PUT(a == c ? a : c), PUT(b > c ? b : c);
}

// IGC negates here, which makes -0 of 0.
//: zeros=any
kernel void subtract_from_zero(global const float *in, global float *out) { PUT(0 - IN(0)); }

//: shows=mad
SIMD16 kernel void fused_multiply_add(global const float *in, global float *out) {
  float a = IN(0), b = IN(1);
  PUT(fma(a, b, IN(2))), PUT(fma(a, b, -(a * b))), PUT(fma(-a, fabs(b), 1.5f));
  PUT(fma(a, 0.25f, b));
}

//: in=range:-4:4
kernel void denormals(global const float *in, global float *out) {
  float a = IN(0) * 0x1p-126f, b = IN(1) * 0x1p-140f;
  PUT(a), PUT(b), PUT(a + b), PUT(a * IN(2)), PUT(fma(a, IN(2), b)), PUT(b * 0x1p100f);
  PUT(b > 0), PUT(floor(b)), PUT(fmax(a, b));
}

//:
kernel void minimum_and_maximum(global const float *in, global float *out) {
  // Arithmetic makes a signalling NaN quiet, which OpenCL need not support.
  float a = IN(0) + IN(2), b = IN(1) * 3;
  PUT(WITHOUT_ZERO_SIGN(fmin(a, b))), PUT(WITHOUT_ZERO_SIGN(fmax(a, b)));
  PUT(WITHOUT_ZERO_SIGN(fmin(fmax(a, 0.0f), 1.0f))), PUT(fmax(fmin(b, 6.0f), -2.0f));
  PUT(WITHOUT_ZERO_SIGN(maxmag(a, b))), PUT(fdim(a, b));
}

//:
SIMD32 kernel void float_compare(global const float *in, global int *out) {
  float a = IN(0), b = IN(1);
  PUT(a < b), PUT(a <= b), PUT(a == b), PUT(a != b), PUT(!(a > b)), PUT(!(a >= b));
  PUT(islessgreater(a, b)), PUT(isunordered(a, b)), PUT(isnan(a)), PUT(isinf(a)), PUT(isnormal(a));
  PUT(isfinite(b)), PUT(signbit(b)), PUT(fabs(a) > -b ? ID : ~ID);
}

//: shows=rnde,rndd,rndz
kernel void round_to_integral(global const float *in, global float *out) {
  float a = IN(0);
  PUT(floor(a)), PUT(ceil(a)), PUT(trunc(a)), PUT(rint(a)), PUT(round(a)), PUT(sign(a));
}

// IGC's frexp and nextafter return 0 for -0.
//: zeros=any
SIMD16 kernel void take_apart(global const float *in, global float *out) {
  float a = IN(0), whole;
  int exponent;
  PUT(frexp(a, &exponent)), PUT(isfinite(a) ? exponent : 0), PUT(modf(a, &whole)), PUT(whole);
  PUT(logb(a)), PUT(nextafter(a, IN(1))), PUT(ldexp(a, (int)(ID % 64) - 32));
}

//: in=range:-100:100
kernel void remainders(global const float *in, global float *out) {
  float whole;
  PUT(fmod(IN(0), IN(1))), PUT(fract(IN(2), &whole)), PUT(whole);
}

//: shows=:hf
kernel void half_arithmetic(global const half *in, global half *out) {
  half a = IN(0), b = IN(1);
  PUT(a + b), PUT(a - b), PUT(a * b), PUT(-fabs(a)), PUT(a < b ? IN(2) : IN(3)), PUT(floor(a));
}

// IGC's floor of a double returns 0 for -0.
//: zeros=any shows=:df
kernel void double_arithmetic(global const double *in, global double *out) {
  double a = IN(0), b = IN(1);
  PUT(a + b), PUT(a * b), PUT(fma(a, b, IN(2))), PUT(fma(a, b, -(a * b))), PUT(floor(a));
  PUT(a < b ? IN(2) : -a), PUT(rint(b));
}

//: shows=madm
SIMD16 kernel void double_divide_and_root(global const double *in, global double *out) {
  PUT(IN(0) / IN(1)), PUT(sqrt(IN(0)));
}

//: ulps=2.5 shows=math.inv
kernel void divide(global const float *in, global float *out) {
  PUT(WIDE(IN(0)) / IN(1)), PUT(1 / WIDE(IN(2)));
}

//: ulps=3 shows=math.sqt
kernel void square_root(global const float *in, global float *out) {
  PUT(sqrt(WIDE(IN(0)))), PUT(sqrt(WIDE(fabs(IN(2)))));
}

//: ulps=2 shows=math.rsqt
SIMD16 kernel void reciprocal_root(global const float *in, global float *out) {
  PUT(rsqrt(WIDE(IN(0)))), PUT(rsqrt(WIDE(fabs(IN(2)))));
}

// exp multiplies two results of math.exp. Each errs by 3 ulps, which can be 6 of the product's.
//: ulps=3 worst=15 shows=math.exp
kernel void exponentials(global const float *in, global float *out) {
  PUT(exp(WIDE(IN(0)))), PUT(exp2(WIDE(IN(1)))), PUT(expm1(WIDE(IN(2))));
}

//: ulps=3
kernel void logarithms(global const float *in, global float *out) {
  PUT(log(WIDE(IN(0)))), PUT(log2(WIDE(fabs(IN(1))))), PUT(log10(WIDE(fabs(IN(2)))));
}

//: ulps=8192 in=range:2:60 shows=math.log,math.exp
kernel void rough_functions(global const float *in, global float *out) {
  PUT(ROUGH(log2, IN(0))), PUT(ROUGH(exp, -IN(1))), PUT(ROUGH(rsqrt, IN(2)));
}

//: ulps=4
SIMD16 kernel void sine(global const float *in, global float *out) { PUT(sin(WIDE(IN(0)))); }

// tanh is 1 - 2 / (exp(2x) + 1), where the errors of math.exp and math.inv come to 7 of its ulps.
//: ulps=5 worst=12 in=range:-9:9
kernel void tangents(global const float *in, global float *out) {
  PUT(tanh(WIDE(IN(0)))), PUT(atan(WIDE(IN(1))));
}

//: ulps=16 in=range:-6:6
SIMD16 kernel void power_and_error_function(global const float *in, global float *out) {
  PUT(pow(WIDE(fabs(IN(0))), WIDE(IN(1)))), PUT(erf(WIDE(IN(2))));
}

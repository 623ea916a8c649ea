// Lanes that part and meet again. Stores in the branches keep them from becoming selects.
#include "proof.h"

//: in=bits shows=goto,join
kernel void nested_branches(global const uint *in, global uint *out) {
  uint a = IN(0), b = IN(1);
  if (a & 1) {
    PUT(b);
    if (a & 2) {
      PUT(b += IN(2));
      if (a & 4)
        PUT(b ^= IN(3));
    } else {
      b *= IN(4);
    }
  } else if (a & 8) {
    b -= IN(5);
    if (b > a)
      PUT(b >> 3);
  }
  PUT(a + b);
}

//: in=bits shows=goto
SIMD16 kernel void collatz_steps(global const uint *in, global uint *out) {
  uint n = IN(0) % 200 + 1, steps = 0, peak = n;
  for (; n != 1; ++steps) {
    n = n & 1 ? 3 * n + 1 : n / 2;
    peak = max(peak, n);
  }
  PUT(steps);
  PUT(peak);
}

//: in=bits shows=goto
SIMD32 kernel void break_and_continue(global const uint *in, global uint *out) {
  uint sum = 0, i = 0;
  ROLLED for (; i < 24; ++i) {
    uint word = IN(i);
    if (word % 4 == 0)
      continue;
    if (word % 13 == 1)
      break;
    PUT(sum += word);
  }
  PUT(i);
}

//: in=bits shows=goto
kernel void early_returns(global const uint *in, global uint *out) {
  uint a = IN(0);
  if (a % 5 == 0 || ID / 32 == 3)
    return;
  PUT(a);
  for (uint i = 1; i < a % 11; ++i) {
    if (IN(i) % 7 == 0)
      return;
    PUT(IN(i) - a);
  }
  PUT(~a);
}

//: in=bits shows=goto
SIMD16 kernel void switch_with_fallthrough(global const uint *in, global uint *out) {
  uint a = IN(0);
  switch (IN(1) % 9) {
  case 0:
    PUT(a += 17);
  case 1:
    a ^= IN(2);
    break;
  case 2:
  case 5:
    PUT(a *= IN(3));
    break;
  case 3:
    return;
  case 7:
    PUT(a >>= 5);
  default:
    a = IN(4) - a;
  }
  PUT(a);
}

//: in=bits shows=goto
SIMD32 kernel void nested_loops(global const uint *in, global uint *out) {
  uint hash = IN(0);
  for (uint i = 0; i < IN(1) % 6; ++i) {
    for (uint j = i; j < IN(2 + i) % 8; ++j) {
      hash = hash * 31 + IN(j);
      if (hash % 16 == 3)
        goto done;
      if (hash % 8 == 5)
        break;
    }
    PUT(hash);
  }
done:
  PUT(hash + 1);
}

//: in=bits shows=goto
kernel void stack_machine(global const uint *in, global uint *out) {
  uint program = IN(0), top = IN(1), below = IN(2);
  do {
    switch (program & 3) {
    case 0:
      below = top;
      top = IN(top % 16);
      break;
    case 1:
      top += below;
      break;
    case 2:
      PUT(top);
      break;
    default:
      while (top & 1)
        top >>= 1;
    }
  } while (program >>= 2);
  PUT(top ^ below);
}

//: in=bits shows=jmpi
SIMD16 kernel void uniform_branches(global const uint *in, global uint *out, uint seed) {
  uint value = IN(0);
  for (uint i = 0; i < 3 + get_group_id(0); ++i) {
    if (in[i + get_group_id(0)] > seed)
      PUT(value += IN(i));
    else
      value = value * 5 + i;
  }
  PUT(value);
}

// A scalar loop must go on for the lanes that are in it, also when lane 0 is not.
//: in=bits shows=goto
SIMD32 kernel void uniform_loop_in_branch(global const uint *in, global uint *out) {
  uint value = IN(0);
  if (value % 8 == 3) {
    for (uint i = 0; i < in[get_group_id(0)] % 8 + 2; ++i)
      value = value * 3 + in[i];
    PUT(value);
  }
  PUT(value >> 1);
}

//: in=bits shows=goto
kernel void short_circuits(global const uint *in, global uint *out) {
  bool first = IN(0) & 1 && (IN(1) & 2 || IN(2) % 3 == 0);
  bool second = !first || (IN(3) > IN(4) && IN(5) < IN(6));
  if (first != second)
    PUT(IN(7));
  PUT(first + 2 * second + 4 * (IN(8) & 0xff));
}

//: in=bits shows=goto
SIMD16 kernel void binary_gcd(global const ulong *in, global ulong *out) {
  ulong a = IN(0) >> 40 | 1, b = IN(1) >> 30 | 1, rounds = 0;
  while (a != b) {
    if (a > b)
      for (a -= b; !(a & 1); ++rounds)
        a >>= 1;
    else
      for (b -= a; !(b & 1); rounds += 1UL << 32)
        b >>= 1;
  }
  PUT(a);
  PUT(rounds);
}

//: in=range:-1.5:1 shows=goto
kernel void escape_time(global const float *in, global float *out) {
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 30 && x * x + y * y < 4; ++steps) {
    float next = x * x - y * y + IN(0);
    y = 2 * x * y + IN(1);
    x = next;
  }
  PUT(x);
  PUT(steps);
}

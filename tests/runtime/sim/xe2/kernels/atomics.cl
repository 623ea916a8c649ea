// Atomics whose results do not depend on the order of the work-items.
#include "proof.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

// Each operation has 16 cells of its own.
#define EVERY_OPERATION(space, cells, x)                                                           \
  atomic_add(cells, x), atomic_sub(cells + 16, x), atomic_inc(cells + 32), atomic_dec(cells + 48), \
      atomic_min(cells + 64, x), atomic_max(cells + 80, x), atomic_xor(cells + 96, x),             \
      atomic_min((space int *)cells + 112, (int)x), atomic_max((space int *)cells + 128, (int)x),  \
      atomic_and(cells + 144, ~(1u << (x >> 27))), atomic_or(cells + 160, 1u << (x >> 27))

//: in=bits shows=atomic_iadd,atomic_umin,atomic_smax,atomic_xor
kernel void global_atomics(global const uint *in, global uint *out) {
  global uint *cells = out + IN(0) % 16;
  uint x = IN(1);
  EVERY_OPERATION(global, cells, x);
}

//: in=bits group=256 groups=2 shows=atomic_iadd.slm
SIMD16 kernel void local_atomics(global const uint *in, global uint *out) {
  local uint table[256];
  table[LOCAL_ID] = IN(2);
  SYNC;
  local uint *cells = table + IN(0) % 16;
  uint x = IN(1);
  EVERY_OPERATION(local, cells, x);
  SYNC;
  PUT(table[LOCAL_ID]);
}

// The compiler combines a subgroup's updates of one address.
//: in=bits shows=atomic
kernel void atomics_on_one_address(global const uint *in, global uint *out) {
  global uint *cells = out + get_group_id(0);
  uint x = IN(0);
  if (x % 3)
    atomic_add(cells, x), atomic_max(cells + 16, x), atomic_inc(cells + 32);
}

// Whichever ticket a work-item draws, each is drawn once.
//: in=bits shows=atomic
SIMD16 kernel void tickets(global const uint *in, global uint *out) {
  local uint next;
  if (LOCAL_ID == 0)
    next = 0;
  SYNC;
  if (IN(0) % 4) {
    uint ticket = atomic_inc(&next);
    out[get_group_id(0) * get_local_size(0) + ticket] = ticket * ticket;
  }
}

//: in=bits shows=atomic_store,atomic_icas
kernel void returned_values(global const uint *in, global uint *out) {
  global uint *mine = out + 8 * SLOT + ID;
  PUT(atomic_xchg(mine, IN(0))), PUT(atomic_add(mine, IN(1)));
  PUT(atomic_cmpxchg(mine, IN(0) + IN(1) + (ID % 3 == 0), IN(2))), PUT(atomic_min(mine, IN(3)));
}

//: in=bits shows=atomic_icas
SIMD16 kernel void compare_and_swap_loop(global const uint *in, global uint *out) {
  global uint *cell = out + IN(0) % 64;
  uint factor = IN(1) | 1, seen = 0, expected;
  do
    expected = seen;
  while ((seen = atomic_cmpxchg(cell, expected, expected * factor)) != expected);
}

//: in=bits shows=atomic_iadd.ugm.d64
kernel void long_atomics(global const ulong *in, global ulong *out) {
  global ulong *cells = out + IN(0) % 16;
  ulong x = IN(1);
  atom_add(cells, x), atom_min(cells + 16, x), atom_xor(cells + 32, x);
  atom_max((global long *)cells + 48, (long)x);
}

//: in=bits shows=atomic_iinc.slm,atomic_iadd.ugm
kernel void histogram(global const uchar *in, global uint *out, local uint *bins) {
  bins[LOCAL_ID] = 0;
  SYNC;
  for (int i = 0; i < 8; ++i)
    atomic_inc(bins + IN(i) / 4);
  SYNC;
  atomic_add(out + LOCAL_ID, bins[LOCAL_ID]);
}

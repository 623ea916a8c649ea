// A GPU whose SIMD width is 8, such as Alchemist or Meteor Lake, has registers of half the size.
// Doubling their number halves the threads that run at once, so a variant gets that only if one of
// its entries spills without it. The runtime and kgen's own use of ocloc both follow this rule.
#pragma once

#include "runtime/include/kgen/kernel.h"

#define KGEN_XPU_LARGE_REGISTER_OPTIONS KGEN_XPU_BUILD_OPTIONS " -ze-opt-large-register-file"

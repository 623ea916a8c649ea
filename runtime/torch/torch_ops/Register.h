// What a library's NAME_torch.cpp calls. It needs none of PyTorch's headers.
#pragma once

#include "../kgen/family.h"

/// Defines torch.ops.kgen.SYMBOL, SYMBOL_variant, and SYMBOL_pack_WEIGHT for each weight. It runs
/// while a library loads, so it cannot throw. If another build has the name, calls of the op fail.
extern "C" bool kgen_torch_register(const kgen_kernel *kernel) KGEN_SYMBOL(kgen_torch_register_v2)
    __attribute__((visibility("hidden")));

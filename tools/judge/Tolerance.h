// The accuracy bound, for one token's row of one output.
#pragma once

#include "tools/judge/Array.h"

namespace kgen::interpreter {

/// The first position at which `got` is too far from `want`. `others` are what perturbed runs gave.
/// Their spread widens the bound for floats, and an integer may equal any of them.
std::optional<int64_t> firstMismatch(row::Storage storage, const Array &got, const Array &want,
                                     llvm::ArrayRef<Array> others = {});

/// Whether other picks at a near tie could have turned `want` into `got`: the same floats are
/// finite, and as many integers are distinct.
bool isPlausible(row::Storage storage, const Array &got, const Array &want);

} // namespace kgen::interpreter

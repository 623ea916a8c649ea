#include "tools/judge/TableJudge.h"

#include "tools/judge/Tolerance.h"

#include <cmath>

namespace kgen::interpreter {

llvm::DenseSet<int64_t> findRacingTokens(const CallResult &call) {
  constexpr int64_t several = -1;
  llvm::DenseSet<int64_t> racing;
  if (call.front().reads.empty())
    return racing;
  llvm::DenseMap<std::pair<row::TensorAttr, int64_t>, int64_t> writers;
  for (int64_t token = 0; token < std::ssize(call); ++token)
    for (const Access &access : call[token].writes)
      for (int64_t position : access.positions)
        if (auto [writer, isNew] = writers.try_emplace({access.tensor, position}, token);
            writer->second != token)
          writer->second = several;
  for (int64_t token = 0; token < std::ssize(call); ++token)
    for (const Access &access : call[token].reads)
      for (int64_t position : access.positions)
        if (position >= 0 && writers.lookup_or({access.tensor, position}, token) != token)
          racing.insert(token);
  return racing;
}

TableJudge::TableJudge(row::TensorAttr tensor, const HostTensor &before, const HostTensor &after,
                       const CallResult &exact, const llvm::DenseSet<int64_t> &racing)
    : tensor(tensor), before(Array::packedFrom(before).copy()),
      after(Array::packedFrom(after).copy()), exact(exact), racing(racing),
      isOpen(after.size(), true) {
  consider(exact);
}

void TableJudge::consider(const CallResult &run) {
  std::vector<bool> isWritten(isOpen.size());
  for (int64_t token = 0; token < std::ssize(run); ++token) {
    for (auto [access, model] : llvm::zip_equal(run[token].writes, exact[token].writes)) {
      if (access.tensor != tensor)
        continue;
      acceptWritten(access, model, racing.contains(token));
      for (int64_t position : access.positions)
        if (position >= 0)
          isWritten[position] = true;
    }
  }
  acceptUnwritten(run, isWritten);
}

void TableJudge::acceptWritten(const Access &access, const Access &model, bool isRacing) {
  Elements values = access.values.copy(), wanted = model.values.copy();
  Bound bound(tensor.getStorage(), wanted);
  for (auto [position, place, value, want] :
       llvm::zip_equal(access.positions, model.positions, values, wanted))
    if (position >= 0 && isOpen[position])
      isOpen[position] = !(
          isRacing || bound.admits(after[position], value) ||
          (position == place && bound.admits(after[position], want, bound.distance(value, want))));
}

void TableJudge::acceptUnwritten(const CallResult &run, const std::vector<bool> &isWritten) {
  Elements fill = run.front().fills.lookup(tensor).copy(),
           wanted = exact.front().fills.lookup(tensor).copy();
  Bound bound(tensor.getStorage(), wanted);
  bool floats = isFloat(elementTypeOf(tensor.getStorage()));
  for (size_t position = 0; position < isOpen.size(); ++position) {
    if (!isOpen[position] || isWritten[position])
      continue;
    Element got = after[position], old = before[position];
    if (fill.empty()) {
      isOpen[position] =
          got.integer != old.integer && !(floats && std::isnan(got.real) && std::isnan(old.real));
      continue;
    }
    Element value = fill[position % fill.size()], want = wanted[position % fill.size()];
    isOpen[position] =
        !bound.admits(got, value) && !bound.admits(got, want, bound.distance(value, want));
  }
}

std::vector<TableJudge::Mismatch> TableJudge::mismatches() const {
  std::map<int64_t, Mismatch> found;
  Elements fill = exact.front().fills.lookup(tensor).copy(), scratch;
  for (int64_t position = 0; position < std::ssize(isOpen); ++position)
    if (isOpen[position])
      found[position] = {position, -1, after[position],
                         fill.empty() ? before[position] : fill[position % fill.size()]};
  for (int64_t token = 0; token < std::ssize(exact) && !found.empty(); ++token)
    for (const Access &access : exact[token].writes)
      for (auto [position, value] : llvm::zip_equal(access.positions, access.values.all(scratch)))
        if (access.tensor == tensor && found.contains(position))
          found[position] = {position, token, after[position], value};
  auto all = llvm::make_second_range(found);
  return {all.begin(), all.end()};
}

} // namespace kgen::interpreter

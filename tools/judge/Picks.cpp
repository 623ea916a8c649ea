#include "tools/judge/Picks.h"

#include <cmath>
#include <numeric>

namespace kgen::interpreter {
namespace {

/// The elements along the axis, at one place of the other axes.
class Line {
public:
  Line(const Element *first, const Ranking &ranking) : first(first), ranking(ranking) {}

  double score(int64_t id) const { return at(id).real; }

  bool precedes(int64_t a, int64_t b) const {
    if (ranking.kind != Kind::Float)
      return at(a).integer != at(b).integer ? at(a).integer > at(b).integer : a < b;
    if (std::isnan(score(a)) != std::isnan(score(b)))
      return std::isnan(score(a)) == ranking.nanIsBest;
    return score(a) > score(b) || (!(score(a) < score(b)) && a < b);
  }

  void rank(std::span<Element> best) const {
    std::vector<int64_t> order(ranking.split.length);
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + std::ssize(best), order.end(),
                      [this](int64_t a, int64_t b) { return precedes(a, b); });
    for (auto [pick, id] : llvm::zip(best, order))
      pick = Element::of(id);
  }

  /// Whether `ids` are distinct, score as `best` do to within `near`, and keep exact ties in order.
  bool allows(std::span<const Element> ids, std::span<const Element> best, double near) const {
    llvm::SmallDenseSet<int64_t, 16> taken;
    for (auto [pick, exact] : llvm::zip(ids, best)) {
      int64_t id = pick.integer;
      if (id < 0 || id >= ranking.split.length || !taken.insert(id).second)
        return false;
      if (id != exact.integer && score(id) != score(exact.integer) &&
          !(std::abs(score(id) - score(exact.integer)) < near))
        return false;
      for (int64_t lower = 0; lower < id; ++lower)
        if (score(lower) == score(id) && !taken.contains(lower))
          return false;
    }
    return true;
  }

  bool hasNearTie(std::span<const Element> best, double near) const {
    for (Element pick : best)
      for (int64_t id = 0; id < ranking.split.length; ++id)
        if (double gap = std::abs(score(id) - score(pick.integer)); gap > 0 && gap < near)
          return true;
    return false;
  }

private:
  Element at(int64_t id) const { return first[id * ranking.split.inner]; }

  const Element *first;
  const Ranking &ranking;
};

class Picker {
public:
  Picker(const Array &input, const Ranking &ranking)
      : ranking(ranking), values(input.all(scratch)) {
    Split split = ranking.split;
    for (int64_t i = 0; i < split.outer; ++i)
      for (int64_t j = 0; j < split.inner; ++j)
        lines.emplace_back(&values[i * split.length * split.inner + j], ranking);
    best.resize(lines.size() * ranking.count);
    for (auto [index, line] : llvm::enumerate(lines))
      line.rank(partOf(best, index));
  }

  Picks run(llvm::ArrayRef<Array> outputs) {
    std::vector<Elements> candidates = candidatesIn(outputs);
    auto isBest = [&](const Elements &ids) {
      return llvm::equal(ids, best, [](Element a, Element b) { return a.integer == b.integer; });
    };
    if (llvm::any_of(candidates, isBest))
      return {.ids = best, .isShown = true};
    double near = nearness();
    if (near == 0)
      return {.ids = best};
    for (Elements &ids : candidates)
      if (llvm::all_of(llvm::seq(lines.size()), [&](size_t index) {
            return lines[index].allows(partOf(ids, index), partOf(best, index), near);
          }))
        return {.ids = ids, .isShown = true, .departs = true};
    return {.ids = best, .isUnsure = llvm::any_of(llvm::seq(lines.size()), [&](size_t index) {
                           return lines[index].hasNearTie(partOf(best, index), near);
                         })};
  }

private:
  std::span<Element> partOf(Elements &ids, size_t line) const {
    return std::span(ids).subspan(line * ranking.count, ranking.count);
  }

  /// An output may hold more than the picks in each line, as when shared experts follow them.
  std::vector<Elements> candidatesIn(llvm::ArrayRef<Array> outputs) const {
    std::vector<Elements> candidates;
    Elements buffer;
    for (const Array &output : outputs) {
      int64_t width = output.size() / std::ssize(lines);
      if (width < ranking.count || output.size() % std::ssize(lines) != 0)
        continue;
      Elements &ids = candidates.emplace_back();
      for (int64_t first = 0; first < output.size(); first += width)
        llvm::append_range(ids,
                           std::span(output.read(first, ranking.count, buffer), ranking.count));
    }
    return candidates;
  }

  /// The gap below which scores may rank either way. 0 if f32 holds them all exactly.
  double nearness() {
    if (ranking.kind != Kind::Float || llvm::all_of(values, [](Element x) {
          return static_cast<float>(x.real) == x.real || std::isnan(x.real);
        }))
      return 0;
    double largest = 0;
    for (auto [index, line] : llvm::enumerate(lines))
      for (Element pick : partOf(best, index))
        if (double score = line.score(pick.integer); std::isfinite(score))
          largest = std::max(largest, std::abs(score));
    return 2e-6 * largest + 1e-37;
  }

  const Ranking &ranking;
  Elements scratch;
  std::span<const Element> values;
  std::vector<Line> lines;
  Elements best;
};

} // namespace

Picks pick(const Array &input, const Ranking &ranking, llvm::ArrayRef<Array> outputs) {
  return Picker(input, ranking).run(outputs);
}

} // namespace kgen::interpreter

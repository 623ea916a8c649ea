// A random spec while it is written: its text, and what is known of each value.
#pragma once

#include "compiler/tensors/Elementwise.h"
#include "tools/fuzz/Ranges.h"
#include "tools/judge/Random.h"

#include <deque>
#include <string>
#include <vector>

namespace kgen::fuzz {

using Shape = std::vector<int64_t>;

int64_t sizeOf(const Shape &shape);

struct Term {
  std::string text;
  Kind kind = Kind::Float;
  Shape shape = {};
  /// For floats a typical magnitude, and for integers a bound. Rules use it to stay in range.
  double magnitude = 1;
  /// Every target computes the same value, so it is safe to rank or to take its bits.
  bool isExact = false;
  bool isUsed = false;

  int64_t size() const { return sizeOf(shape); }
  int64_t rank() const { return std::ssize(shape); }
};

class Draft {
public:
  static constexpr int64_t mostElements = 20'000;

  Draft(uint64_t seed, bool mayHaveLooseRanges);

  Random random;
  Ranges ranges;
  /// Whether it may use what only a family of kernels can have.
  const bool isFamily;

  /// One of this spec's few axis lengths, at most `limit`. Sharing them makes values fit together.
  int64_t length(int64_t limit);
  Shape shape(int64_t rank, int64_t limit = mostElements);
  Kind anyKind();

  /// A value that `accepts` takes, by preference a recent and unused one.
  std::optional<Term> find(llvm::function_ref<bool(const Term &)> accepts);
  /// These declare an input if nothing fits.
  Term any(Kind kind, int64_t leastRank = 0, int64_t mostRank = 4);
  Term withShape(Kind kind, const Shape &shape);
  /// A value or a literal that broadcasts to `shape`.
  Term partner(Kind kind, const Shape &shape);
  Term literal(Kind kind);

  Term input(Kind kind, const Shape &shape);
  Term declare(std::string_view role, Kind kind, std::string_view leadingAxis, const Shape &shape);
  /// Names `term` in a new statement, and offers it to later rules.
  Term bind(Term term);
  /// Assigns `term` to a new output, or to an `inout` that fits. Not within a repeat.
  void output(const Term &term, bool keepsAllBits = false);
  /// The same, for a `term` that is the same for all tokens, and an output with no T.
  void outputOnce(const Term &term);
  /// For an `inout` that a rule has assigned.
  void countOutput() { ++outputs; }
  /// The name of a parameter with this list.
  std::string listOf(const std::string &values);
  void setUsed(const Term &term, bool isUsed);
  void statement(const std::string &text);
  /// Adds a def whose body is `body`, and gives its name.
  std::string define(std::string_view arguments, std::string_view body);

  std::string fresh(char prefix) { return prefix + std::to_string(names++); }

  bool inRepeat() const { return !openRepeats.empty(); }
  size_t repeatDepth() const { return openRepeats.size(); }
  void openRepeat(int64_t count);
  void closeRepeat(bool keepsValues);

  /// Outputs what is still unused, and gives the whole text.
  std::string finish(std::string_view kernelName);

private:
  std::string storageFor(Kind kind, const Shape &shape, bool isScalar = false);
  std::string marksFor(std::string_view role, bool isScalar);
  std::string axesOf(std::string_view leading, const Shape &shape, bool isFixed = false) const;

  std::vector<int64_t> lengths;
  std::map<std::string, std::string> lists; ///< Names, by values.
  std::deque<Term> pool;
  std::vector<Term> pendingInOuts;
  std::vector<size_t> openRepeats; ///< The pool's size at each.
  std::string functions, declarations, body;
  int names = 0;
  int outputs = 0;
};

} // namespace kgen::fuzz

#include "compiler/frontend/Typos.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using llvm::StringRef;

bool hasDigit(StringRef text) { return llvm::any_of(text, llvm::isDigit); }

/// Both are in lower case, and differ.
bool isSlipInWord(StringRef typed, StringRef meant) {
  auto [typedRest, meantRest] = std::ranges::mismatch(typed, meant);
  size_t before = typedRest - typed.begin();
  StringRef wrong = typed.drop_front(before), right = meant.drop_front(before);
  size_t after = 0;
  for (; !wrong.empty() && !right.empty() && wrong.back() == right.back(); ++after) {
    wrong = wrong.drop_back();
    right = right.drop_back();
  }
  // A number tells names apart, and so does each letter of a very short word.
  if (hasDigit(wrong) || hasDigit(right) || meant.size() < 3)
    return false;
  if (wrong.size() == 2 && right.size() == 2)
    return wrong[0] == right[1] && wrong[1] == right[0];
  if (wrong.size() > 1 || right.size() > 1 || hasDigit(meant.take_front(3)))
    return false;
  bool isLong = meant.size() >= 6, isInside = before > 0 && after > 0;
  if (!wrong.empty() && !right.empty())
    return before > 0 && (isLong || (isInside && meant.size() == 5));

  // Related names mostly differ by a letter at one end: asin, sinh, erfc, rsqrt.
  char letter = wrong.empty() ? right[0] : wrong[0];
  bool isDoubled = before > 0 && typed[before - 1] == letter;
  bool isPlural = letter == 's' && after == 0 && before >= 4;
  return isDoubled || isPlural ||
         (wrong.empty() ? isLong || (isInside && meant.size() >= 4)
                        : isInside && meant.size() >= 5);
}

std::string lettersOf(StringRef name) {
  std::string letters = name.lower();
  std::erase(letters, '_');
  return letters;
}

bool isTypo(StringRef typed, StringRef meant) {
  // A value h and a size H are different things.
  if (lettersOf(typed) == lettersOf(meant))
    return meant.size() >= 3;
  std::string typedLower = typed.lower(), meantLower = meant.lower();
  auto typedWords = llvm::to_vector(llvm::split(typedLower, '_'));
  auto meantWords = llvm::to_vector(llvm::split(meantLower, '_'));
  if (typedWords.size() != meantWords.size())
    return false;
  int slips = 0;
  for (auto [word, other] : llvm::zip(typedWords, meantWords))
    if (word != other && (++slips > 1 || !isSlipInWord(word, other)))
      return false;
  return true;
}

} // namespace

std::string suggest(StringRef name, llvm::ArrayRef<StringRef> candidates) {
  constexpr size_t longestCompared = 64, mostOffered = 3;
  std::set<std::string> meant;
  for (StringRef candidate : candidates)
    if (std::max(name.size(), candidate.size()) <= longestCompared && isTypo(name, candidate))
      meant.insert(candidate.str());
  if (meant.empty() || meant.size() > mostOffered)
    return {};
  return fmt::format("did you mean '{}'?", llvm::join(meant, "' or '"));
}

} // namespace kgen::frontend

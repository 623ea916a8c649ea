#include "tools/kgen/Timing.h"

#include "compiler/support/Error.h"
#include "tools/judge/Inputs.h"
#include "tools/kgen/Options.h"
#include "tools/kgen/Tokens.h"

#include <fmt/format.h>

namespace kgen {

void TimingOptions::declare(Command command) {
  command
      .option("--tokens", "COUNTS", tokens,
              fmt::format("Counts, or ranges like 1..130 (default: {})", fmt::join(tokens, ",")))
      .commaSeparated();
  command
      .option("--milliseconds", "N", milliseconds,
              fmt::format("How long each measurement takes (default: {})", milliseconds))
      .between(1, 600'000);
  sizing.declare(command);
}

std::vector<int64_t> TimingOptions::counts() const {
  std::vector<int64_t> result = parseTokenCounts(tokens);
  if (result.empty() || llvm::is_contained(result, 0))
    throw UsageError("--tokens: a call of no tokens does nothing that could be timed");
  return result;
}

TimingInputs::TimingInputs(const Instance &instance, llvm::ArrayRef<int64_t> counts)
    : kernel(instance.fixed) {
  // Drawing every value of a long call takes longer than timing it. This many tokens are still too
  // many for a branch predictor to learn.
  constexpr int64_t distinctTokens = 4099;
  int64_t most = *llvm::max_element(counts);
  longest = cycleTokens(
      kernel, instance.generate(writesTable(kernel) ? most : std::min(most, distinctTokens), 1), 0,
      most);
}

KernelInputs TimingInputs::of(int64_t tokens) const {
  return cycleTokens(kernel, longest, 0, tokens);
}

} // namespace kgen

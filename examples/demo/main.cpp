// Runs two kernels from the headers that kgen generates, on each target, and checks and times them.
#include "Example.h"
#include "Xpu.h"

#include <cstdio>
#include <map>

namespace {

void show(const Example &example, Place &place) {
  Outcome outcome = example.run(place);
  const kgen_variant &variant = *kgen_last_run().variant;
  if (outcome.firstWrongToken >= 0)
    throw std::runtime_error("token " + std::to_string(outcome.firstWrongToken) + " is wrong on " +
                             kgen_target_name(variant.target) + " " + variant.name);
  std::printf("  %-4s %-9s %10.1f us   right   %s\n", kgen_target_name(variant.target),
              variant.name, outcome.microseconds, place.description.c_str());
  std::fflush(stdout);
}

} // namespace

int main(int count, char **arguments) try {
  const std::map<std::string, std::string> simulators = {
      {"", ""}, {"--simulate", "cpu"}, {"--simulate=cpu", "cpu"}, {"--simulate=bmg", "bmg"}};
  auto simulator = simulators.find(count > 1 ? arguments[1] : "");
  if (count > 2 || simulator == simulators.end()) {
    std::fputs("usage: kgen_demo [--simulate[=bmg]]\n", stderr);
    return 2;
  }
  std::unique_ptr<Place> xpu = openXpu(simulator->second);
  if (!xpu && !simulator->second.empty())
    return 3;
  if (!xpu)
    std::puts("xpu is skipped.");
  std::puts("Each token is checked against the formula in double precision.");

  kgen_pool *pool = nullptr;
  check(kgen_pool_create(0, &pool));
  std::unique_ptr<kgen_pool, decltype(&kgen_pool_destroy)> closer(pool, kgen_pool_destroy);
  Host reference(KGEN_REF), oneThread(KGEN_CPU), allThreads(KGEN_CPU, kgen_pool_threads(pool));
  for (const Example &example : {inklingGate(), mhcPre()}) {
    std::printf("\n%s\n", example.title.c_str());
    show(example, reference);
    show(example, oneThread);
    if (allThreads.queue.threads->count > 1)
      show(example, allThreads);
    if (xpu)
      show(example, *xpu);
  }
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>

namespace {

bool checkedNothing = false;

struct AssertionCounter : doctest::ConsoleReporter {
  using ConsoleReporter::ConsoleReporter;
  void test_run_end(const doctest::TestRunStats &stats) override {
    checkedNothing = stats.numAsserts == 0;
    ConsoleReporter::test_run_end(stats);
  }
};

} // namespace

/// doctest passes a run whose filters match no case, or whose cases all return early.
int main(int argc, char **argv) {
  doctest::registerReporter<AssertionCounter>("counting", 0, true);
  doctest::Context context;
  context.addFilter("reporters", "counting");
  context.applyCommandLine(argc, argv);
  int status = context.run();
  if (status != 0 || !checkedNothing)
    return status;
  std::puts("skipped: no case checked anything");
  return 77;
}

#include "compiler/support/Files.h"

#include "compiler/support/Error.h"

#include <doctest/doctest.h>

#include <csignal>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace kgen;
using namespace std::literals;
namespace fs = std::filesystem;

namespace {

struct Scratch {
  fs::path folder = fs::temp_directory_path() / fmt::format("kgen files {}", getpid());

  Scratch() { writeFile(folder / "a", "old"); }
  ~Scratch() { fs::remove_all(folder); }
  ptrdiff_t fileCount() const { return std::distance(fs::directory_iterator(folder), {}); }
};

} // namespace

TEST_CASE_FIXTURE(Scratch, "an unchanged file is not touched") {
  fs::last_write_time(folder / "a", fs::file_time_type());
  CHECK_FALSE(writeFile(folder / "a", {"o"sv, "ld"sv}));
  CHECK(fs::last_write_time(folder / "a") == fs::file_time_type());
  CHECK(writeFile(folder / "a", "new"));
  CHECK(readFile(folder / "a") == "new");
}

TEST_CASE_FIXTURE(Scratch, "a write that does not fit changes nothing") {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  rlimit small{100, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  auto writeBoth = [&] {
    FileTransaction transaction;
    transaction.add(folder / "a", "new"sv);
    transaction.add(folder / "deep/er/b", {std::string(200, 'b')});
    transaction.commit();
  };
  CHECK_THROWS_AS(writeBoth(), InputError);
  setrlimit(RLIMIT_FSIZE, &before);
  CHECK(readFile(folder / "a") == "old");
  CHECK(fileCount() == 1);
}

TEST_CASE_FIXTURE(Scratch, "a rename that fails midway undoes those before it") {
  writeFile(folder / "unwanted", "kept");
  fs::last_write_time(folder / "a", fs::file_time_type());
  {
    FileTransaction transaction;
    transaction.remove(folder / "unwanted");
    transaction.add(folder / "a", "new"sv);
    transaction.add(folder / "deep/added", "new"sv);
    transaction.add(folder / "blocked", "new"sv);
    transaction.add(folder / "later", "new"sv);
    fs::create_directory(folder / "blocked");
    CHECK_THROWS_WITH_AS(transaction.commit(), doctest::Contains("blocked"), InputError);
  }
  CHECK(readFile(folder / "a") == "old");
  CHECK(fs::last_write_time(folder / "a") == fs::file_time_type());
  CHECK(readFile(folder / "unwanted") == "kept");
  CHECK(fileCount() == 3);
}

TEST_CASE_FIXTURE(Scratch, "a killed writer leaves the file whole, and the next one tidies up") {
  if (fork() == 0) {
    FileTransaction transaction;
    transaction.add(folder / "a", "new"sv);
    std::raise(SIGKILL);
  }
  wait(nullptr);
  CHECK(readFile(folder / "a") == "old");
  writeFile(folder / "a", "newer");
  CHECK(fileCount() == 1);
}

TEST_CASE_FIXTURE(Scratch, "links and permissions survive") {
  fs::permissions(folder / "a", fs::perms::owner_all);
  fs::create_symlink("a", folder / "link");
  writeFile(folder / "link", "new");
  CHECK(readFile(folder / "a") == "new");
  CHECK(fs::status(folder / "a").permissions() == fs::perms::owner_all);
}

TEST_CASE("the shipped specs are found beside the binary") {
  CHECK(fs::exists(installedSpecs() / "lib"));
}

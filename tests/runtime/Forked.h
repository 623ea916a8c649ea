// Running part of a test in a child of fork().
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

/// Gives "true" or "false", as `work` did in a child, or else "hung" or "crashed".
template <class Work>
std::string inChild(Work work) {
  pid_t child = fork();
  if (child == 0) {
    for (int crash : {SIGSEGV, SIGABRT})
      signal(crash, SIG_DFL); // Not doctest's report.
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child)
    return "not started";
  if (WIFSIGNALED(status))
    return WTERMSIG(status) == SIGALRM ? "hung" : "crashed";
  return WEXITSTATUS(status) == 0 ? "true" : "false";
}

/// A thread that repeats something for as long as this lives.
class Meanwhile {
public:
  explicit Meanwhile(std::function<void()> step)
      : thread([this, step = std::move(step)] {
          while (!done)
            step();
        }) {}
  ~Meanwhile() {
    done = true;
    thread.join();
  }
  Meanwhile(const Meanwhile &) = delete;
  Meanwhile &operator=(const Meanwhile &) = delete;

private:
  std::atomic<bool> done{false};
  std::thread thread;
};

/// Holds a thread at one place, so that a fork can come just then.
class Checkpoint {
public:
  void hold() {
    reached = true;
    reached.notify_all();
    opened.wait(false);
  }
  void awaitArrival() const { reached.wait(false); }
  void open() {
    opened = true;
    opened.notify_all();
  }

private:
  std::atomic<bool> reached{false}, opened{false};
};

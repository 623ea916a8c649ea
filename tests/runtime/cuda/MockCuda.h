// A libcuda.so.1 that records what it is asked. Its "device memory" is the host's, and a program
// that links it gets it from dlopen too.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

struct MockCuda {
  struct Launch {
    std::string entry;
    unsigned groups;
    unsigned threads;
    void *stream;
    bool startsEarly;
  };

  // What the test sets.
  int major = 9;
  int version = 12080;
  std::string refusedCode;    ///< A module with this text does not load.
  std::string clusteredEntry; ///< It has clusters of 8 groups.
  int residentClusters = 15;
  int launchResult = 0;
  bool recordsLaunches = true;
  /// Stands for the device: it runs an entry, given the addresses of its arguments.
  std::function<void(const std::string &entry, unsigned groups, void **arguments)> execute;
  std::function<size_t(const std::string &entry)> argumentCount; ///< Graphs need it.
  std::function<bool(const void *)> isPageable;

  // What it reads.
  std::vector<Launch> launches;
  std::vector<std::string> loadedCode;
  int liveObjects = 0; ///< Modules, allocations, streams, events, graphs and retained contexts.
  int graphLaunches = 0;
  bool capturing = false;
};

extern MockCuda mockCuda;
/// The top of the calling thread's stack of contexts.
void *mockCurrentContext();

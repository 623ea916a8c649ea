// Where the demo runs a kernel: on the host, or on a Level Zero device.
#pragma once

#include "kgen/kernel.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(kgen_status status) {
  if (status != KGEN_OK)
    throw std::runtime_error(kgen_last_error());
}

class Place {
public:
  using Work = std::function<void()>;

  Place() = default;
  Place(const Place &) = delete;
  Place &operator=(const Place &) = delete;
  virtual ~Place() = default;

  /// Memory that lasts as long as this object.
  virtual void *allocate(size_t bytes) = 0;
  virtual void copy(void *to, const void *from, size_t bytes) = 0;
  virtual void load(const kgen_kernel &) {}
  /// Runs a call to its end, at least once, and gives its time.
  virtual double microsecondsOf(const Work &call) = 0;

  template <class T>
  T *upload(const std::vector<T> &values) {
    void *memory = allocate(values.size() * sizeof(T));
    copy(memory, values.data(), values.size() * sizeof(T));
    return static_cast<T *>(memory);
  }

  template <class T>
  void download(std::vector<T> &values, const void *memory) {
    copy(values.data(), memory, values.size() * sizeof(T));
  }

  kgen_target target = KGEN_AUTO;
  kgen_queue queue = {};
  std::string description;

protected:
  static double medianMicroseconds(const Work &work) {
    std::vector<double> times(7);
    for (double &time : times) {
      auto start = std::chrono::steady_clock::now();
      work();
      time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
                 .count();
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  }
};

class Host final : public Place {
public:
  /// With no `threads`, the calling one works alone.
  explicit Host(kgen_target chosen, const kgen_threads *threads = nullptr) {
    target = chosen;
    queue.threads = threads;
    description = threads ? std::to_string(threads->count) + " threads" : "one thread";
  }

  void *allocate(size_t bytes) override { return buffers.emplace_back(bytes).data(); }
  void copy(void *to, const void *from, size_t bytes) override { std::memcpy(to, from, bytes); }
  double microsecondsOf(const Work &call) override { return medianMicroseconds(call); }

private:
  std::vector<std::vector<char>> buffers;
};

// A descriptor written by hand, so that the runtime is tested with no compiler:
//   y[t, i] = x[t, i] * w[i] * scale, through the workspace in the plan for few tokens.
#pragma once

#include "runtime/include/kgen/kernel.h"

#include <doctest/doctest.h>

#include <cstring>
#include <string>
#include <vector>

namespace fake {

inline constexpr int64_t width = 4;
inline constexpr int32_t weightIndex = 1;

struct Args {
  int64_t tokens;
  const float *x;
  int64_t x_stride;
  kgen_packed w;
  float scale; ///< Declared as bf16.
  float *y;
  int64_t y_stride;
  void *workspace;
  size_t workspace_bytes;
};

enum Slot : uint8_t { Tokens, X, XStride, W, Scale, Y, YStride, Workspace, SlotCount };

template <class T>
T slot(const uint64_t *slots, int index) {
  T value;
  std::memcpy(&value, &slots[index], sizeof(T));
  return value;
}

inline float product(const uint64_t *slots, int64_t token, int64_t i) {
  return slot<float *>(slots, X)[token * slot<int64_t>(slots, XStride) + i] *
         slot<float *>(slots, W)[width - 1 - i] * slot<float>(slots, Scale);
}
inline float &output(const uint64_t *slots, int64_t token, int64_t i) {
  return slot<float *>(slots, Y)[token * slot<int64_t>(slots, YStride) + i];
}

/// A group is one element.
inline void partial(const uint64_t *slots, int64_t first, int64_t end) {
  for (int64_t group = first; group < end; ++group)
    slot<float *>(slots, Workspace)[group] = product(slots, group / width, group % width);
}
/// A group is one token.
inline void finalize(const uint64_t *slots, int64_t first, int64_t end) {
  for (int64_t i = first * width; i < end * width; ++i)
    output(slots, i / width, i % width) = slot<float *>(slots, Workspace)[i];
}
/// A group is two tokens.
inline void whole(const uint64_t *slots, int64_t first, int64_t end) {
  for (int64_t token = 2 * first; token < 2 * end && token < slot<int64_t>(slots, Tokens); ++token)
    for (int64_t i = 0; i < width; ++i)
      output(slots, token, i) = product(slots, token, i);
}
/// Reverses the weight.
inline void pack(const uint64_t *slots, int64_t first, int64_t end) {
  for (int64_t i = first; i < end; ++i)
    slot<float *>(slots, 1)[width - 1 - i] = slot<float *>(slots, 0)[i];
}

inline const kgen_entry entries[] = {{"partial", 32, partial},
                                     {"finalize", 64, finalize},
                                     {"whole", 128, whole},
                                     {"pack", 16, pack}};
inline const kgen_grid_part perElement = {1, width}, perToken = {1, 1}, perPair = {2, 1};
inline const kgen_launch splitLaunches[] = {{0, 1, &perElement, 10, 0}, {1, 1, &perToken, 10, 1}};
inline const kgen_launch wholeLaunch = {2, 1, &perPair, 100, 0};
inline const int64_t vectorAlignments[] = {16, 1, 1, 16};
inline const kgen_plan plans[] = {{"split", 8, nullptr, 2, splitLaunches, 16, 4},
                                  {"aligned", INT64_MAX, vectorAlignments, 1, &wholeLaunch, 0, 1},
                                  {"any", INT64_MAX, nullptr, 1, &wholeLaunch, 0, 1}};
inline const kgen_tensor tensors[] = {
    {"x", KGEN_IN, KGEN_F32, KGEN_PER_TOKEN, 1, &width, width, offsetof(Args, x)},
    {"w", KGEN_WEIGHT, KGEN_F32, KGEN_SHARED, 1, &width, width, offsetof(Args, w)},
    {"scale", KGEN_IN, KGEN_BF16, KGEN_SCALAR, 0, nullptr, 1, offsetof(Args, scale)},
    {"y", KGEN_OUT, KGEN_F32, KGEN_PER_TOKEN, 1, &width, width, offsetof(Args, y)}};
inline const kgen_packing packings[] = {{}, // One for each kgen_target.
                                        {weightIndex, 3, width, 16, 101},
                                        {weightIndex, 3, width, 16, 102},
                                        {weightIndex, 3, width, 16, 103},
                                        {weightIndex, 3, width, 32, 104}};

/// A variant's code is its name, which tells a mock driver how to behave.
inline kgen_variant variant(kgen_target target, const char *name, int32_t requirement = 0) {
  return {target, name,    requirement, {nullptr, name, std::strlen(name)},
          0,      nullptr, 4,           entries,
          3,      plans,   1,           &packings[target]};
}

struct Kernel : kgen_kernel {
  explicit Kernel(std::vector<kgen_variant> list)
      : kgen_kernel{"scale",     "scale",       "",
                    4,           fake::tensors, int32_t(list.size()),
                    list.data(), sizeof(Args),  offsetof(Args, workspace),
                    &flag},
        owned(std::move(list)) {}
  Kernel(const Kernel &) = delete;

  std::vector<kgen_variant> owned;
  uint32_t flag = 0;
};

/// Valid arguments, once packed.
struct Call {
  static constexpr int64_t mostTokens = 1024;

  Call(const kgen_kernel &called, int64_t tokens) : kernel(called) {
    for (int64_t i = 0; i < mostTokens * width; ++i)
      x[i] = static_cast<float>(i);
    kgen_args_init(&kernel, &args);
    args.tokens = tokens;
    args.x = x;
    args.scale = 2;
    args.y = y;
    args.workspace = workspace;
    args.workspace_bytes = sizeof workspace;
  }
  Call(const Call &) = delete;

  kgen_status pack(kgen_target target, const kgen_queue *queue = nullptr) {
    return kgen_pack(&kernel, weightIndex, target, w, packed, sizeof packed, &args.w, queue);
  }
  kgen_status run(kgen_target target, const kgen_queue *queue = nullptr) {
    return kgen_run(&kernel, target, &args, queue);
  }
  bool isRight() const {
    for (int64_t token = 0; token < args.tokens; ++token)
      for (int64_t i = 0; i < width; ++i)
        if (args.y[token * args.y_stride + i] != args.x[token * args.x_stride + i] * w[i] * 2)
          return false;
    return true;
  }

  const kgen_kernel &kernel;
  Args args;
  alignas(16) float x[mostTokens * width], y[mostTokens * width] = {},
                                                          workspace[mostTokens * width];
  alignas(16) float w[width] = {1, 2, 3, 5}, packed[2 * width];
};

/// Collects notices while it lives.
struct Notices : std::vector<std::string> {
  Notices() {
    kgen_set_notice_handler(
        [](void *self, const char *text) { static_cast<Notices *>(self)->emplace_back(text); },
        this);
    clear();
  }
  Notices(const Notices &) = delete;
  ~Notices() { kgen_set_notice_handler(nullptr, nullptr); }
};

inline bool contains(const std::string &text, const char *part) {
  return text.find(part) != std::string::npos;
}
inline std::string lastPlan() { return kgen_last_run().plan->schedule; }
inline std::string lastVariant() { return kgen_last_run().variant->name; }

} // namespace fake

#define REQUIRE_OK(call)                                                                           \
  do {                                                                                             \
    kgen_status given = (call);                                                                    \
    REQUIRE_MESSAGE(given == KGEN_OK, std::string(kgen_last_error()));                             \
  } while (false)

#define CHECK_FAILS(call, status, text)                                                            \
  do {                                                                                             \
    CHECK((call) == (status));                                                                     \
    CHECK_MESSAGE(fake::contains(kgen_last_error(), text), std::string(kgen_last_error()));        \
  } while (false)

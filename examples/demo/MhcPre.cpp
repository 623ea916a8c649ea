// TeleChat4's mHC pre, from specs/telechat4_mhc.kgen: a packed weight, a workspace and bf16.
#include "Example.h"
#include "telechat4_mhc.h"

#include <array>

namespace {

constexpr int tokens = 64, streams = 4, hidden = 3584, rounds = 20;
constexpr int mixes = streams * (streams + 2), width = streams * hidden;
constexpr double eps = 1e-6, bf16Rounding = 0x1p-8;
constexpr uint16_t bf16Nan = 0xffff;

using Matrix = std::array<std::array<double, streams>, streams>;

std::vector<uint16_t> truncatedToBf16(const std::vector<float> &values) {
  std::vector<uint16_t> halves;
  for (float value : values) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    halves.push_back(bits >> 16);
  }
  return halves;
}

double widened(uint16_t half) {
  uint32_t bits = uint32_t{half} << 16;
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Divides each row by its sum, then transposes.
Matrix balanced(const Matrix &matrix, double addedToSum, double addedToResult = 0) {
  Matrix result{};
  for (int i = 0; i < streams; ++i) {
    double sum = addedToSum;
    for (double value : matrix[i])
      sum += value;
    for (int j = 0; j < streams; ++j)
      result[j][i] = matrix[i][j] / sum + addedToResult;
  }
  return result;
}

struct Mixer {
  double run(Place &place) {
    place.load(telechat4_mhc_pre_kernel);
    telechat4_mhc_pre_args args;
    telechat4_mhc_pre_args_init(&args);
    size_t packedBytes = 0;
    check(telechat4_mhc_pre_packed_size_fn(place.target, &packedBytes));
    check(telechat4_mhc_pre_pack_fn(place.target, place.upload(fn), place.allocate(packedBytes),
                                    packedBytes, &args.fn, &place.queue));
    check(telechat4_mhc_pre_workspace_size(place.target, tokens, &args.workspace_bytes));
    args.workspace = place.allocate(args.workspace_bytes);
    args.tokens = tokens;
    args.residual = place.upload(residual);
    args.scale = place.upload(scale);
    args.base = place.upload(base);
    args.y = place.upload(y);
    args.post = place.upload(post);
    args.comb = place.upload(comb);
    double microseconds = place.microsecondsOf(
        [&] { check(kgen_run(&telechat4_mhc_pre_kernel, place.target, &args, &place.queue)); });
    place.download(y, args.y);
    place.download(post, args.post);
    place.download(comb, args.comb);
    return microseconds;
  }

  /// The normalised streams times each row of fn, scaled and shifted.
  std::array<double, mixes> logitsOf(const uint16_t *row) const {
    double squares = 0;
    for (int k = 0; k < width; ++k)
      squares += widened(row[k]) * widened(row[k]);
    std::array<double, mixes> logits{};
    for (int mix = 0; mix < mixes; ++mix) {
      double sum = 0;
      for (int k = 0; k < width; ++k)
        sum += fn[mix * width + k] * widened(row[k]);
      logits[mix] =
          sum / std::sqrt(squares / width + eps) * scale[std::min(mix / streams, 2)] + base[mix];
    }
    return logits;
  }

  bool isRight(int token) const {
    const uint16_t *row = &residual[token * width];
    std::array<double, mixes> logits = logitsOf(row);
    bool right = true;
    for (int h = 0; h < hidden; ++h) {
      double wanted = 0;
      for (int i = 0; i < streams; ++i)
        wanted += (sigmoid(logits[i]) + eps) * widened(row[i * hidden + h]);
      right &= isClose(widened(y[token * hidden + h]), wanted, bf16Rounding);
    }

    Matrix mixing{};
    for (int i = 0; i < streams; ++i) {
      right &= isClose(post[token * streams + i], 2 * sigmoid(logits[streams + i]));
      for (int j = 0; j < streams; ++j)
        mixing[i][j] = std::exp(logits[(2 + i) * streams + j]);
    }
    mixing = balanced(mixing, 0, eps);
    for (int step = 1; step < 2 * rounds; ++step)
      mixing = balanced(mixing, eps);
    for (int i = 0; i < streams; ++i)
      for (int j = 0; j < streams; ++j)
        right &= isClose(comb[(token * streams + i) * streams + j], mixing[j][i]);
    return right;
  }

  std::vector<uint16_t> residual = truncatedToBf16(normalValues(tokens * width, 1, 1));
  std::vector<float> fn = normalValues(mixes * width, 1 / std::sqrt(float{width}), 2);
  std::vector<float> scale = {1, 0.5F, 2}, base = normalValues(mixes, 1, 3);
  std::vector<uint16_t> y = std::vector<uint16_t>(tokens * hidden, bf16Nan);
  std::vector<float> post = std::vector<float>(tokens * streams, NAN);
  std::vector<float> comb = std::vector<float>(tokens * streams * streams, NAN);
};

} // namespace

Example mhcPre() {
  return {"telechat4_mhc_pre: 4 streams of 3584 in bf16, 64 tokens", [](Place &place) {
            Mixer mixer;
            double microseconds = mixer.run(place);
            return Outcome{microseconds, firstWrongToken(mixer, tokens)};
          }};
}

// A kernel, inputs for it, and its formula in double precision.
#pragma once

#include "Place.h"

#include <cmath>
#include <random>

struct Outcome {
  double microseconds;
  int firstWrongToken; ///< -1 if all are right.
};

struct Example {
  std::string title;
  Outcome (*run)(Place &place);
};

Example inklingGate();
Example mhcPre();

/// The same values for the same seed.
inline std::vector<float> normalValues(size_t count, float deviation, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float &value : values)
    value = normal(random);
  return values;
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// The accuracy that docs/language.md promises, for results of about 1. False for NaN.
inline bool isClose(double got, double wanted, double rounding = 0) {
  return std::abs(got - wanted) <= (5e-5 + rounding) * std::abs(wanted) + 2e-5;
}

template <class Call>
int firstWrongToken(const Call &call, int tokens) {
  for (int token = 0; token < tokens; ++token)
    if (!call.isRight(token))
      return token;
  return -1;
}

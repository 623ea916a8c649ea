#!/usr/bin/env bash
# Builds and runs the bridge's CUDA tests with g++ alone, for a GPU machine that has no LLVM.
# CXXFLAGS can add the folder that holds doctest/doctest.h.
set -euo pipefail
cd "$(dirname "$0")/../../.."
program=$(mktemp)
trap 'rm -f "$program"' EXIT

# shellcheck disable=SC2086 # CXXFLAGS holds several words.
g++ -std=c++20 -O1 ${CXXFLAGS:-} -I. -Iruntime/include -o "$program" tests/DoctestMain.cpp \
  tests/runtime/bridge/{Ordering,Lifetime,Cuda}Test.cpp \
  runtime/{bridge/Bridge,core/Status,cuda/Driver,level_zero/Driver}.cpp -ldl -pthread
timeout 240 "$program" --duration --test-suite-exclude=fault
timeout 60 "$program" --test-suite=fault

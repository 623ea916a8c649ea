// The demo's Level Zero device: an Intel GPU, or else the best simulator that can work here.
#pragma once

#include "Place.h"

#include <memory>

/// `simulator` is "bmg" or "cpu" to insist on that one, or empty. Prints what it chooses and why,
/// and gives null if nothing works.
std::unique_ptr<Place> openXpu(const std::string &simulator);

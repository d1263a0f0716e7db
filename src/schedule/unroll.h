#pragma once

#include "schedule/kernel_pass.h"

namespace frit::schedule {

/// Writes a short axis out, such as the three components of a force. Its copies share their inner
/// loops and whatever they have in common.
std::vector<Nests> unroll(const Nest& nest, const Target& target, Scratch& scratch);

/// Does the same for a few steps of a long axis at a time. They share the loads of a contraction,
/// which tiles it in registers, or they transpose a square in registers.
std::vector<Nests> unroll_and_jam(const Nest& nest, const Target& target, Scratch& scratch);

}  // namespace frit::schedule

#include "lower/strips.h"

#include <algorithm>
#include <cstdlib>

namespace frit::compiler {
namespace {

using loops::Id;
using loops::Kind;

// Rows that are a power of two apart compete for the same few sets of the cache.
constexpr std::int64_t kStripWidth = 32;
constexpr std::int64_t kMinExtent = 256;
constexpr std::int64_t kCacheLineBytes = 64;
// A smaller array stays in the cache whatever the order.
constexpr std::int64_t kMinElements = 1 << 16;

loops::Ids map_variables(const loops::Nest& nest) {
  loops::Ids variables;
  for (const loops::Block* block = nest.blocks.data();
       !block->statements.empty() && nest[block->statements.back()].kind == Kind::Map;) {
    block = &nest.body(block->statements.back());
    variables.push_back(block->variables[0]);
  }
  return variables;
}

bool reads_down_columns(const loops::Nest& nest, const loops::Statement& load,
                        const loops::Ids& variables) {
  if (load.kind != Kind::Load) return false;
  const loops::Statement& position = nest[load.operands[0]];
  if (position.kind != Kind::Affine) return false;
  bool jumps = false;
  bool comes_back = false;
  for (std::size_t i = 0; i < position.operands.size(); ++i) {
    const Id term = position.operands[i];
    const bool is_far =
        std::abs(position.coefficients[i]) * item_size(load.dtype) > kCacheLineBytes;
    jumps |= is_far && term == variables.back();
    comes_back |=
        std::abs(position.coefficients[i]) == 1 && std::ranges::count(variables, term) > 0;
  }
  return jumps && comes_back;
}

}  // namespace

std::vector<Domain> strips_for_transposes(const loops::Nest& nest, const Domain& domain) {
  if (domain.axes.size() < 2 || domain.size() < kMinElements) return {};
  const std::size_t last = domain.axes.size() - 1;
  const std::int64_t extent = domain.axes[last].extent;
  const loops::Ids variables = map_variables(nest);
  const auto is_transposed = [&](const loops::Statement& statement) {
    return reads_down_columns(nest, statement, variables);
  };
  if (extent < kMinExtent || std::ranges::none_of(nest.statements, is_transposed)) return {};

  std::vector<Domain> parts = {domain};
  if (extent % kStripWidth != 0) {
    const auto [strips, rest] = domain.cut(last, extent - (extent % kStripWidth));
    parts = {strips, rest};
  }
  parts[0].factor(last, kStripWidth);
  std::swap(parts[0].axes[last - 1], parts[0].axes[last]);
  return parts;
}

}  // namespace frit::compiler

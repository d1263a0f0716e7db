#include "graph/likeness.h"

#include <algorithm>

namespace frit::graph {
namespace {

constexpr int kDeepest = 10;

Digest digest_of(const Node& node) {
  Hasher hasher;
  hash_operation(hasher, node.operation, node.type);
  return hasher.finish();
}

bool is_alike(const Node& x, const Node& y, int depth) {
  if (&x == &y) return true;
  if (x.type != y.type) return false;
  if (x.is_immediate() && y.is_immediate()) return x.operation.bits() == y.operation.bits();
  if (depth == 0 || x.trace == 0 || y.trace == 0 || x.primitive() == Primitive::Input) return false;
  if (x.primitive() == Primitive::Check && y.primitive() == Primitive::Check)
    return is_alike(*x.operands[0], *y.operands[0], depth - 1);
  const auto is_same = [&](const NodePtr& a, const NodePtr& b) {
    return is_alike(*a, *b, depth - 1);
  };
  return digest_of(x) == digest_of(y) && std::ranges::equal(x.operands, y.operands, is_same);
}

}  // namespace

bool is_alike(const Node& x, const Node& y) { return is_alike(x, y, kDeepest); }

}  // namespace frit::graph

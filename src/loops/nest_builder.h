#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "loops/index.h"
#include "loops/nest.h"

namespace frit::loops {

/// Assembles a nest. Equal values are made once, each in the outermost block that its operands
/// allow, and integer arithmetic whose range is known becomes affine.
class NestBuilder {
 public:
  NestBuilder();

  const Statement& operator[](Id id) const { return nest_[id]; }
  const Nest& nest() const { return nest_; }

  Id constant(DType dtype, Bits bits);
  Id number(std::int64_t value) { return constant(DType::Int64, to_bits(value)); }
  Id scalar(graph::ScalarOp op, DType dtype, const Ids& operands);
  Id load(BufferId buffer, DType dtype, Id position, Range range = {});
  /// Stores stay in the innermost open block.
  void store(BufferId buffer, Id position, Id value,
             graph::Combine combine = graph::Combine::Replace, Id condition = kNoId);

  Id affine(const Index& index);
  Index index(Id value) const;
  Range range(const Index& index) const;
  /// `kind` is Quotient or Remainder.
  Id divide(Kind kind, Id value, std::int64_t divisor);

  void open_block();
  Id variable(DType dtype, Range range = {});
  /// Ends the innermost block as the body of `owner`, and returns the owner's results.
  Ids close_block(Statement owner, const Ids& yields = {});

  /// Drops the statements that no store needs.
  Nest finish() &&;

 private:
  // A set of open blocks, by depth.
  using Depths = std::uint64_t;
  struct OpenBlock {
    BlockId id;
    Depths uses = 1;
    bool has_stores = false;
  };

  Id intern(Statement statement);
  Id place(Statement statement, int depth);
  Depths depths_of(std::span<const Id> values) const;
  std::optional<Id> fold(graph::ScalarOp op, DType dtype, const Ids& operands);
  std::optional<Id> fold_by_range(graph::ScalarOp op, Id left, Id right);
  std::optional<Id> affine_multiple(Id value, std::int64_t factor);
  std::optional<Id> as_signed(Id value);
  Range scalar_range(graph::ScalarOp op, const Ids& operands) const;

  Nest nest_;
  std::vector<int> depths_;
  std::vector<OpenBlock> open_;
  std::unordered_map<Digest, Id, DigestHash> known_;
};

}  // namespace frit::loops

#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "loops/nest_builder.h"

namespace frit::loops {

/// Copies statements of one nest into a new one, which shares, hoists and folds them afresh. It can
/// write several copies at once, statement by statement. These then share their inner loops.
class Rewriter {
 public:
  /// Returns true if it has dealt with the statement, and false to have it copied.
  using Hook = FunctionRef<bool(Rewriter&, Id)>;

  /// It goes on from what `builder` holds.
  Rewriter(const Nest& source, Hook hook, NestBuilder builder = {});

  NestBuilder& builder() { return builder_; }

  /// What stands for a value of the source.
  Id& operator[](Id value) { return copies_[0].values[value]; }
  Ids operator[](const Ids& values) const { return copies_[0](values); }
  /// What stands for the results of a statement with a body.
  Ids& results(Id owner) { return copies_[0].results[owner]; }

  /// From here on, writes a copy for each of the `values` of the source's `variable`. One
  /// value serves all the copies that there are.
  void fork(Id variable, const Ids& values);

  void copy(std::span<const Id> statements) { copy(statements, copies_); }

  Nest finish() &&;

 private:
  struct Copy {
    std::vector<Id> values;
    std::map<Id, Ids> results;

    Ids operator()(const Ids& ids) const;
  };

  void copy(std::span<const Id> statements, std::span<Copy> copies);
  Id copy_value(const Statement& statement, const Copy& copy);
  static bool can_share_body(const Statement& owner, std::span<const Copy> copies);
  void copy_with_body(Id id, std::span<Copy> copies);

  const Nest& source_;
  Hook hook_;
  NestBuilder builder_;
  std::vector<Copy> copies_;
};

/// The whole nest, as `hook` changes it.
Nest rewrite(const Nest& nest, Rewriter::Hook hook);

/// One nest that runs these in turn. None of them may load what another stores.
Nest in_sequence(std::span<const Nest> nests);

inline constexpr auto kKeepAll = [](Rewriter& /*rewriter*/, Id /*id*/) { return false; };

}  // namespace frit::loops

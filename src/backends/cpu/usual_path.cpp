#include "backends/cpu/usual_path.h"

#include <utility>

#include "graph/operation.h"

namespace frit::cpu {

void give_up_at(FunctionWriter& function, const Value& fault) {
  function.when(
      function.binary("icmp ne", fault, number(graph::kNoFault)),
      [&] { function.leave(concat("ret i64 ", kGaveUp)); }, true);
}

void UsualPath::add(Piece piece) {
  piece(this);
  if (exit_.empty() && copies_.empty()) return;
  copies_.push_back({std::move(piece), std::exchange(exit_, {})});
}

void UsualPath::leave_if(const Value& is_unusual) {
  if (exit_.empty()) exit_ = function_.fresh_name();
  const std::string usual = function_.fresh_name();
  function_.line("br ", is_unusual.typed(), ", label ", exit_, ", label ", usual, ", !prof !0");
  function_.begin_block(usual);
}

void UsualPath::close() {
  if (copies_.empty()) return;
  const std::string end = function_.fresh_name();
  function_.leave("br label " + end);
  const auto go_to = [&](const std::string& label) {
    function_.line("br label ", label);
    function_.begin_block(label);
  };
  for (const auto& [piece, label] : std::exchange(copies_, {})) {
    if (!label.empty()) go_to(label);
    piece(nullptr);
  }
  go_to(end);
}

}  // namespace frit::cpu

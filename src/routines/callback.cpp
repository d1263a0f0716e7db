#include "routines/callback.h"

#include <cstring>

#include "graph/callbacks.h"
#include "routines/lines.h"

namespace frit::routines {

void call_back(const graph::Operation& operation, std::span<const StridedView> operands,
               std::span<std::byte* const> results) {
  const Type& batch = operands[0].type;
  for (std::int64_t member = 0; member < batch.size(); ++member) {
    std::vector<StridedView> own;
    own.reserve(operands.size());
    for (const StridedView& operand : operands)
      own.push_back(member_of(operand, batch.rank(), member));
    std::int64_t number = 0;
    std::memcpy(&number, own[0].data, sizeof number);
    const std::shared_ptr<const graph::Callback> callback = graph::find_callback(number);
    std::vector<std::byte*> places;
    for (const Type& type : operation.result_types()) {
      const std::int64_t bytes = type.bytes() / batch.size();
      places.push_back(results[places.size()] + (member * bytes));
      if (!callback && bytes > 0) std::memset(places.back(), 0, bytes);
    }
    if (callback) (*callback)(std::span(own).subspan(1), places);
  }
}

}  // namespace frit::routines

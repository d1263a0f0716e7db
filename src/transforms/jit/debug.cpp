#include "frit/debug.h"

#include "base/text.h"
#include "graph/origin.h"

namespace frit {

DebugNans::DebugNans(std::source_location place)
    : DebugNans([place] {
        return concat("under the DebugNans at ", place.file_name(), ":", place.line());
      }) {}

DebugNans::DebugNans(std::function<std::string()> locate)
    : locate_(std::move(locate)), before_(graph::exchange_locator(locate_ ? &locate_ : nullptr)) {}

DebugNans::~DebugNans() { graph::exchange_locator(before_); }

}  // namespace frit

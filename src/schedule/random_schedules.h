#pragma once

#include <atomic>

namespace frit::schedule {

/// What back ends give as `Target::schedule_seed`. Only tests set it.
inline std::atomic<unsigned> random_schedule_seed = 0;

}  // namespace frit::schedule

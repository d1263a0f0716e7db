#pragma once

#include <map>
#include <vector>

#include "backends/cpu/lane_memory.h"
#include "loops/nest.h"

namespace frit::cpu {

/// Loads that together read every element of a short row, where each lane has a row of its own.
/// Whole vectors and shuffles then serve them all, in place of a load for each lane.
using Record = std::vector<loops::Id>;

/// For each load that is a field of a record, the record. `strides` are from `lane_strides`.
std::map<loops::Id, Record> find_records(const loops::Nest& nest,
                                         const std::vector<std::int64_t>& strides);

/// Each field's lanes, which must all be real. `first` is the access of the first field.
std::vector<Value> load_record(FunctionWriter& function, const Access& first);

}  // namespace frit::cpu

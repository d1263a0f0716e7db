#include "backends/cpu/lane_memory.h"

#include <array>
#include <bit>

#include "backends/cpu/arithmetic.h"

namespace frit::cpu {
namespace {

using graph::Combine;

// Longer runs of single accesses may become a loop.
constexpr int kMaxUnrolledLanes = 16;

std::string address_at(FunctionWriter& function, const Access& access, std::int64_t offset) {
  return function.element_address(access.elements, access.dtype,
                                  function.binary("add", access.position, number(offset)));
}

void either(FunctionWriter& function, const Value& condition, FunctionRef<void()> if_true,
            FunctionRef<void()> if_false) {
  function.when(condition, if_true);
  function.when(function.binary("xor", condition, {"true", DType::Bool}), if_false);
}

Value all_positions(FunctionWriter& function, const Access& access) {
  if (access.stride == kVarying) return access.position;
  return lane_sequence(function, access.position, access.stride, access.lanes.width);
}

// One masked access takes the place of several narrow ones.
bool wants_mask(FunctionWriter& function, const Access& access) {
  return function.module().machine().has_masks() && access.is_in_memory && access.stride == 1 &&
         access.dtype != DType::Bool &&
         !std::has_single_bit(static_cast<unsigned>(access.lanes.count));
}

// Loads the real lanes, or stores those of `stored`.
Value access_masked(FunctionWriter& function, const Access& access, const Value* stored) {
  const auto [width, count] = access.lanes;
  const std::string type = value_type(access.dtype, width);
  const std::string pointer = function.define("bitcast ", memory_type(access.dtype), "* ",
                                              address_at(function, access, 0), " to ", type, '*');
  const Value mask = padded(function, function.constant(DType::Bool, 1, width), count, width, 0);
  const std::string name =
      concat('v', width, is_float(access.dtype) ? 'f' : 'i', 8 * item_size(access.dtype));
  std::vector<std::pair<std::string, std::string>> arguments = {
      {type + '*', pointer}, {"i32", concat(item_size(access.dtype))}, {mask.type(), mask.name}};
  if (stored != nullptr) {
    arguments.emplace(arguments.begin(), type, stored->name);
    return {function.call("void", concat("@llvm.masked.store.", name, ".p0", name), arguments)};
  }
  arguments.emplace_back(type, "zeroinitializer");
  return {function.call(type, concat("@llvm.masked.load.", name, ".p0", name), arguments),
          access.dtype, width};
}

// Loads from the lowest position to the highest, and picks the lanes out of that.
Value load_span(FunctionWriter& function, const Access& access) {
  if (wants_mask(function, access)) return access_masked(function, access, nullptr);
  const auto [width, count] = access.lanes;
  const int stride = static_cast<int>(access.stride);
  const int last = (count - 1) * stride;
  const int lowest = std::min(last, 0);
  Value span =
      function.load(address_at(function, access, lowest), access.dtype, std::abs(last) + 1);
  if (stride == 1 && count == width) return span;
  return function.shuffle(span, function.constant(access.dtype, 0, span.width), width,
                          [&, count = count](int lane) {
                            return lane < count ? (lane * stride) - lowest : span.width;
                          });
}

// They go through the stack, since LLVM takes minutes to put thousands of single bits into masks.
Value load_each_bool(FunctionWriter& function, const Access& access) {
  const auto [width, count] = access.lanes;
  const std::string positions = function.allocate(DType::Int64, width);
  const std::string bytes = function.allocate(DType::Bool, width);
  function.store(positions, all_positions(function, access));
  function.store(bytes, function.constant(DType::Bool, 0, width));
  function.count(number(0), number(count), 1, [&](const Value& lane) {
    const Value position =
        function.load(function.element_address(positions, DType::Int64, lane), DType::Int64);
    function.store(function.element_address(bytes, DType::Bool, lane),
                   function.load(function.element_address(access.elements, DType::Bool, position),
                                 DType::Bool));
  });
  return function.load(bytes, DType::Bool, width);
}

// One load for each lane is as fast as a gather instruction on most processors, and faster on some.
Value load_each(FunctionWriter& function, const Access& access) {
  if (access.dtype == DType::Bool && access.lanes.count >= kMaxUnrolledLanes)
    return load_each_bool(function, access);
  Value result = function.constant(access.dtype, 0, access.lanes.width);
  for (int lane = 0; lane < access.lanes.count; ++lane) {
    const std::string address = lane_address(function, access, lane);
    result.name = function.define("insertelement ", result.typed(), ", ",
                                  function.load(address, access.dtype).typed(), ", i32 ", lane);
  }
  return result;
}

void combine_into(FunctionWriter& function, const std::string& address, Value value,
                  Combine combine, std::string_view alias_tag = {}) {
  if (combine != Combine::Replace) {
    value = write_scalar_op(function, scalar_op(combine),
                            function.load(address, value.dtype, value.width, alias_tag), value);
  }
  function.store(address, value, false, alias_tag);
}

void store_span(FunctionWriter& function, const Access& access, const Value& value,
                Combine combine) {
  const auto [width, count] = access.lanes;
  Value span = function.splat(value, width);
  if (combine == Combine::Replace && wants_mask(function, access)) {
    access_masked(function, access, &span);
    return;
  }
  const bool is_reversed = access.stride < 0;
  if (is_reversed || count < width) {
    span = function.shuffle(span, span, count,
                            [&, count = count](int i) { return is_reversed ? count - 1 - i : i; });
  }
  const std::string address = address_at(function, access, is_reversed ? 1 - count : 0);
  if (combine != Combine::Replace) {
    // Arithmetic takes whole vectors only.
    const Value old =
        padded(function, function.load(address, access.dtype, count), count, width, 0);
    span =
        write_scalar_op(function, scalar_op(combine), old, padded(function, span, count, width, 0));
    if (count < width) span = function.shuffle(span, span, count, [](int i) { return i; });
  }
  function.store(address, span);
}

// The lanes go through the stack to a loop. A masked one has the position -1.
void store_each(FunctionWriter& function, const Access& access, const Value& value, Combine combine,
                const std::optional<Value>& mask) {
  const auto spill = [&](const Value& vector) {
    std::string address = function.allocate(vector.dtype, vector.width);
    function.store(address, vector);
    return address;
  };
  Value positions = all_positions(function, access);
  if (mask)
    positions =
        function.select(*mask, positions, function.constant(DType::Int64, ~Bits{0}, mask->width));
  const std::string spilled_positions = spill(positions);
  const std::string spilled_values = value.width > 1 ? spill(value) : "";
  const auto store_lane = [&](const Value& lane) {
    const auto element = [&](const std::string& array, DType dtype) {
      return function.load(function.element_address(array, dtype, lane), dtype);
    };
    const Value position = element(spilled_positions, DType::Int64);
    const auto store = [&] {
      combine_into(function, function.element_address(access.elements, access.dtype, position),
                   value.width > 1 ? element(spilled_values, value.dtype) : value, combine);
    };
    function.when(
        mask ? function.binary("icmp sge", position, number(0)) : Value{"true", DType::Bool},
        store);
  };
  function.count(number(0), number(access.lanes.count), 1, store_lane);
}

}  // namespace

std::string lane_address(FunctionWriter& function, const Access& access, int lane) {
  if (access.stride != kVarying) return address_at(function, access, lane * access.stride);
  return function.element_address(access.elements, access.dtype,
                                  function.lane(access.position, number(lane)));
}

Value lane_sequence(FunctionWriter& function, const Value& first, std::int64_t stride, int width) {
  std::string steps;
  for (int lane = 0; lane < width; ++lane) {
    const Bits step = encode(first.dtype, static_cast<Bits>(stride) * lane);
    append(steps, lane == 0 ? "<" : ", ", scalar_constant(first.dtype, step).typed());
  }
  return function.binary("add", function.splat(first, width), {steps + '>'});
}

Value padded(FunctionWriter& function, const Value& value, int count, int width, Bits fill) {
  if (count == width) return function.splat(value, width);
  return function.shuffle(
      value, function.constant(value.dtype, fill, value.width), width,
      [&](int lane) { return lane < count ? std::min(lane, value.width - 1) : value.width; });
}

Value load_lanes(FunctionWriter& function, const Access& access) {
  if (access.stride == kUniform)
    return function.load(address_at(function, access, 0), access.dtype, 1, access.alias_tag);
  const bool is_dense =
      access.stride != kVarying && std::abs(access.stride) <= loops::kMaxShuffledStride;
  return is_dense ? load_span(function, access) : load_each(function, access);
}

Value load_clamped_lanes(FunctionWriter& function, const Access& access) {
  const auto [width, count] = access.lanes;
  Access regular = access;
  regular.position = function.lane(access.position, number(0));
  const auto differs_from = [&, width = width, count = count](std::int64_t stride) {
    const Value sequence = lane_sequence(function, regular.position, stride, width);
    return function.any(
        padded(function, function.binary("icmp ne", access.position, sequence), count, width, 0));
  };
  const Slot result = function.slot(function.constant(access.dtype, 0, width));
  const auto load_with = [&](std::int64_t stride) {
    regular.stride = stride;
    function.set(result, function.splat(load_lanes(function, regular), width));
  };
  either(
      function, differs_from(1),
      [&] {
        either(
            function, differs_from(kUniform),
            [&] { function.set(result, load_each(function, access)); },
            [&] { load_with(kUniform); });
      },
      [&] { load_with(1); });
  return function.get(result);
}

void prefetch_lanes(FunctionWriter& function, const Access& access, std::int64_t distance) {
  constexpr int kCacheLineBytes = 64;
  for (int lane = 0; lane < access.lanes.count; lane += kCacheLineBytes / item_size(access.dtype)) {
    const std::string address = address_at(function, access, distance + lane);
    // For reading, into every level of the cache, as data.
    const std::array<std::pair<std::string, std::string>, 4> arguments = {
        {{"i8*", function.define("bitcast ", memory_type(access.dtype), "* ", address, " to i8*")},
         {"i32", "0"},
         {"i32", "3"},
         {"i32", "1"}}};
    function.call("void", "@llvm.prefetch.p0i8", arguments);
  }
}

void store_lanes(FunctionWriter& function, const Access& access, const Value& value,
                 Combine combine, const std::optional<Value>& condition) {
  if (condition && condition->width == 1) {
    function.when(*condition, [&] { store_lanes(function, access, value, combine, std::nullopt); });
    return;
  }
  const auto [width, count] = access.lanes;
  const bool is_regular = !condition && access.stride != kVarying;
  if (width == 1 || (is_regular && access.stride == kUniform && combine == Combine::Replace)) {
    combine_into(function, address_at(function, access, 0), function.lane(value, number(count - 1)),
                 combine, access.alias_tag);
  } else if (is_regular && std::abs(access.stride) == 1) {
    store_span(function, access, value, combine);
  } else if (is_regular && count <= kMaxUnrolledLanes) {
    for (int lane = 0; lane < count; ++lane) {
      combine_into(function, address_at(function, access, lane * access.stride),
                   function.lane(value, number(lane)), combine);
    }
  } else if (condition && std::abs(access.stride == kVarying ? 0 : access.stride) == 1) {
    // Only a vector that crosses the end of an array has lanes of both kinds.
    const Value mask = padded(function, *condition, count, width, 0);
    const Value is_masked =
        function.binary("xor", *condition, function.constant(DType::Bool, 1, width));
    either(
        function, function.any(padded(function, is_masked, count, width, 0)),
        [&] {
          function.when(function.any(mask),
                        [&] { store_each(function, access, value, combine, condition); });
        },
        [&] { store_span(function, access, value, combine); });
  } else {
    store_each(function, access, value, combine, condition);
  }
}

}  // namespace frit::cpu

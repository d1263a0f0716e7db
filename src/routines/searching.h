#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/operation.h"

/// Single passes over adjacent elements of any real dtype, on the host.
namespace frit::routines {

/// The position of the first NaN, or else of the first least or greatest of `count` > 0 elements.
std::int64_t find_extreme(graph::Combine combine, DType dtype, const std::byte* elements,
                          std::int64_t count);

/// For each of `count` values, how many of the `length` ascending elements sort before it, or with
/// `counts_equals` not after it. It takes the steps of `ops::bisect`, whatever the elements' order.
void search_sorted(DType dtype, const std::byte* sorted, std::int64_t length,
                   const std::byte* values, std::int64_t count, bool counts_equals,
                   std::int64_t* result);

/// Whether no element is NaN or less than the one before it.
bool ascends(DType dtype, const std::byte* elements, std::int64_t count);

/// `search_sorted` in one pass, where both the elements and the values ascend.
void merge_ranks(DType dtype, const std::byte* sorted, std::int64_t length, const std::byte* values,
                 std::int64_t count, bool counts_equals, std::int64_t* result);

/// How many bools are true.
std::int64_t count_true(const std::byte* mask, std::int64_t count);

/// Copies the items at which `mask` is true. Without `items`, it writes their Int64 positions.
void compact(const std::byte* mask, std::int64_t count, const std::byte* items, int item_bytes,
             std::byte* result);

}  // namespace frit::routines

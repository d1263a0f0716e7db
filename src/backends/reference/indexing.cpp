#include <algorithm>
#include <array>
#include <cstring>

#include "backends/reference/combiner.h"
#include "backends/reference/cursor.h"
#include "backends/reference/kernels.h"
#include "base/function_ref.h"
#include "base/shape_math.h"

namespace frit::reference {
namespace {

// Where one tuple of indices points, once it is clamped into range.
struct Place {
  std::int64_t offset;
  bool in_range;
};

// Visits the places in x that the indices pick, in row-major order and a chunk at a time.
void visit_places(const View& x, Views indices, FunctionRef<void(std::span<const Place>)> visit) {
  SmallVector<Cursor, 2> cursors;
  for (const View* index : indices) cursors.push_back(Cursor(*index));
  std::array<std::int64_t, kChunkLength> chunk;
  std::array<Place, kChunkLength> places;
  Pacer pacer;
  const std::int64_t size = indices[0]->type.size();
  for (std::int64_t done = 0; done < size; done += kChunkLength) {
    const std::int64_t count = std::min(kChunkLength, size - done);
    for (std::size_t axis = 0; axis < cursors.size(); ++axis) {
      const std::int64_t* given = chunk.data();
      if (indices[axis]->is_dense()) {
        given = reinterpret_cast<const std::int64_t*>(indices[axis]->data()) + done;
      } else {
        cursors[axis].read(count, reinterpret_cast<std::byte*>(chunk.data()));
      }
      const std::int64_t last = x.type.shape[axis] - 1;
      const std::int64_t stride = x.strides[axis];
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t clamped = std::clamp<std::int64_t>(given[i], 0, last);
        const Place before = axis == 0 ? Place{.offset = x.offset, .in_range = true} : places[i];
        places[i] = {before.offset + (clamped * stride), before.in_range && clamped == given[i]};
      }
    }
    pacer.count(count);
    visit(std::span(places).first(count));
  }
}

// What one tuple of `count` indices picks from x.
View first_row(const View& x, std::size_t count) {
  return {.base = x.base,
          .offset = x.offset,
          .type = {.dtype = x.type.dtype, .shape = drop_leading(x.type.shape, count)},
          .strides = drop_leading(x.strides, count)};
}

template <class Item>
void pick_items(const std::byte* base, std::span<const Place> places, std::byte* target) {
  for (const Place& place : places) {
    std::memcpy(target, base + (place.offset * static_cast<std::int64_t>(sizeof(Item))),
                sizeof(Item));
    target += sizeof(Item);
  }
}

template <class Item>
void put_items(const std::byte* source, std::span<const Place> places, std::byte* base) {
  for (const Place& place : places) {
    if (place.in_range)
      std::memcpy(base + (place.offset * static_cast<std::int64_t>(sizeof(Item))), source,
                  sizeof(Item));
    source += sizeof(Item);
  }
}

}  // namespace

void concatenate(Views parts, std::size_t axis, const View& result) {
  View place = result;
  for (const View* part : parts) {
    place.type.shape[axis] = part->type.shape[axis];
    copy_elements(*part, place);
    place.offset += part->type.shape[axis] * result.strides[axis];
  }
}

void gather(const View& x, Views indices, const View& result) {
  if (result.type.size() == 0) return;
  const View row = first_row(x, indices.size());
  const std::int64_t length = row.type.size();
  Cursor cursor(row);
  std::byte* target = result.writable_data();
  visit_places(x, indices, [&](std::span<const Place> places) {
    if (length == 1 && x.base != nullptr) {
      visit_width(x.item_bytes(),
                  [&]<class Item>(Item) { pick_items<Item>(x.base, places, target); });
      target += places.size() * x.item_bytes();
      return;
    }
    for (const Place& place : places) {
      cursor.restart(place.offset);
      cursor.read(length, target);
      target += length * x.item_bytes();
    }
  });
}

void scatter(graph::Combine combine, const View& updates, Views indices, const View& result) {
  if (result.type.size() == 0) return;
  const Combiner bring(combine, result.type.dtype);
  const std::int64_t length = first_row(result, indices.size()).type.size();
  const int item_bytes = result.item_bytes();
  Cursor cursor(updates);
  Chunk chunk;
  std::byte* base = result.writable_data() - (result.offset * item_bytes);
  const auto bring_elements = [&](std::span<const Place> places) {
    const std::byte* element = cursor.next(std::ssize(places), chunk.data());
    if (combine == graph::Combine::Replace)
      return visit_width(item_bytes,
                         [&]<class Item>(Item) { put_items<Item>(element, places, base); });
    for (const Place& place : places) {
      if (place.in_range) bring(base + (place.offset * item_bytes), element, 1);
      element += item_bytes;
    }
  };
  const auto bring_rows = [&](std::span<const Place> places) {
    for (const Place& place : places) {
      for (std::int64_t done = 0; done < length; done += kChunkLength) {
        const std::int64_t count = std::min(kChunkLength, length - done);
        const std::byte* elements = cursor.next(count, chunk.data());
        if (place.in_range) bring(base + ((place.offset + done) * item_bytes), elements, count);
      }
    }
  };
  if (length == 1) {
    visit_places(result, indices, bring_elements);
  } else {
    visit_places(result, indices, bring_rows);
  }
}

}  // namespace frit::reference

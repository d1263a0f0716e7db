#pragma once

#include "frit/device.h"
#include "graph/node.h"

/// Moving arrays between devices.
namespace frit::runtime {

/// A node for elements that belong to the device where they are.
graph::NodePtr placed_storage(Type type, Storage storage);

/// The node's value, placed on `device`. One that is placed elsewhere is computed there and copied.
/// Pending work that is not placed stays pending. Move in a node that is finished with.
graph::NodePtr place(graph::NodePtr node, Device device);

/// `result`, on the device of `model` if that is placed. For results that do not depend on their
/// operand's elements, or that were made on the host.
graph::NodePtr place_like(graph::NodePtr result, const graph::Node& model);

/// The same elements on `device`: `storage` itself if it is there already. Keeps the fault,
/// which is never open on the host.
Storage moved(const Storage& storage, std::int64_t bytes, Device device);

/// The elements in new memory on their own device.
Storage duplicate(const Storage& storage, std::int64_t bytes);

/// Changes elements of a stored node that nothing else can see, `offset` bytes into it.
void overwrite(graph::Node& node, std::int64_t offset, std::span<const std::byte> elements);

/// Returns when the work that writes the elements has finished.
void wait_for(const Storage& storage);

}  // namespace frit::runtime

#pragma once

#include "machine.h"

/// Copies between device memory and the host's. With pinned memory they are unfinished until the
/// host has waited for them: a download arrives only then, and an upload's source must not change.
namespace stand_in {

void upload(void* target, const void* source, std::size_t bytes, Clock::Time time);
void download(void* target, const void* source, std::size_t bytes, Clock::Time time);
/// Finishes the copies that the host has waited for.
void finish_copies();

}  // namespace stand_in

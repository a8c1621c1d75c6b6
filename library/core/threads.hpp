// The engine's threads. An OpenMP region waits for every thread of its team, and one that another process keeps off its
// core comes milliseconds late. Here the caller does each part that no helper has begun, so it waits only for work that
// is under way.
#pragma once

#include <cstddef>

namespace kmbench {

using PartFunction = void (*)(const void* context, std::size_t part);

/// Calls function(context, part) once for each part, on this thread and its helpers. Parts must not wait for each
/// other, since one thread may do them all. If any throw, one of the exceptions is passed on when all have ended.
/// It also throws if the call is cancelled meanwhile. Each calling thread has helpers of its own, which end with it.
void run_parts(std::size_t parts, PartFunction function, const void* context);

}  // namespace kmbench

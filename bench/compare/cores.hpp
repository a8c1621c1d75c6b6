#pragma once

namespace kmbench::bench {

/// Keeps this process, and the workers that it will start, to `count` of its CPUs. A worker tends to stay on the CPU
/// where it last ran, and on a shared machine one CPU can be half as fast as another for seconds on end, which pairing
/// alone would blame on the worker.
void share_cores(int count);

}  // namespace kmbench::bench

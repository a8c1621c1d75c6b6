#pragma once

namespace kmbench::engine {

/// Names a stretch of this thread's time in Nsight, as an NVTX range in the domain "kmbench".
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

}  // namespace kmbench::engine

// The search for each point's nearest neighbour: Hilbert order, and a tree of boxes over it.
#pragma once

#include <memory>

#include "kmbench/shape.hpp"
#include "library/core/context.hpp"
#include "library/core/prepared.hpp"

namespace kmbench::engine {

/// Its user holds the context's Lock, at its making and its end too. It checks none of its input.
class Search : Immovable {
 public:
  virtual ~Search() = default;

  /// Returns when the backend is idle.
  virtual void solve(Prepared& data) = 0;
  /// Brings the answer to the caller's memory.
  virtual void fetch() {}

  static const char* strategy() { return "tree"; }
};

/// Allocates. `answer` is in host memory.
std::unique_ptr<Search> make_search(ContextState& context, int threads, NearestAnswer& answer);

namespace gpu {
std::unique_ptr<Search> make_device_search(ContextState& context, int threads, NearestAnswer& answer);
}

Needs nearest_needs(Backend backend, const Shape& shape);

}  // namespace kmbench::engine

// The engine on one shard of a larger job. Its sums are integers, so adding them across ranks changes no bit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "library/core/exact_sum.hpp"

namespace kmbench::engine {

/// All who share a job. Each has at least one point, and all make the same calls in the same order, whether they run on
/// a CPU or a GPU.
class Communicator {
 public:
  virtual ~Communicator() = default;

  /// In all the shards.
  [[nodiscard]] virtual std::size_t points() const = 0;
  /// Where this rank's shard begins among them.
  [[nodiscard]] virtual std::size_t first_row() const = 0;
  /// How many share the job, and this one's place among them.
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual std::size_t place() const = 0;
  /// These leave the combination of everyone's values with everyone.
  virtual void merge(std::span<ColumnRange> columns) = 0;
  virtual void add(std::span<std::uint64_t> sums) = 0;
  [[nodiscard]] virtual bool any(bool own) = 0;

  /// For values that all the ranks but one hold as zero bits: leaves that one's with everyone.
  template <class T>
  void unite(std::span<T> values) {
    static_assert(sizeof(T) % sizeof(std::uint64_t) == 0);
    std::vector<std::uint64_t> words(values.size_bytes() / sizeof(std::uint64_t));
    if (words.empty()) return;
    std::memcpy(words.data(), values.data(), values.size_bytes());
    add(std::span(words));
    std::memcpy(static_cast<void*>(values.data()), words.data(), values.size_bytes());
  }

  /// Everyone's values, in the order of the ranks.
  template <class T>
  std::vector<T> concatenate(std::span<const T> own) {
    std::vector<std::uint64_t> starts(size() + 1);
    std::fill(starts.begin() + static_cast<std::ptrdiff_t>(place()) + 1, starts.end(), own.size());
    add(std::span(starts));
    std::vector<T> all(starts.back());
    std::ranges::copy(own, all.begin() + static_cast<std::ptrdiff_t>(starts[place()]));
    unite(std::span(all));
    return all;
  }
};

}  // namespace kmbench::engine

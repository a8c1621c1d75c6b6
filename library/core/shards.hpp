// The engine on one shard of a larger job. Its sums are integers, so adding them across ranks changes no bit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <span>
#include <vector>

#include "kmbench/communicator.hpp"
#include "library/core/exact_sum.hpp"
#include "library/core/immovable.hpp"

namespace kmbench::engine {

/// The bytes, padded with zeros to whole words.
inline std::vector<std::uint64_t> words_of(std::span<const std::byte> bytes) {
  std::vector<std::uint64_t> words((bytes.size() + 7) / 8);
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(words.data()));
  return words;
}

/// Every exchange begins with a header, in which a rank can say that it has failed. So none waits for one that will not
/// come. The header also gives the exchange's length, by which the ranks that have no rows follow the others.
class Shards : Immovable {
 public:
  /// It takes no part in any exchange yet.
  explicit Shards(Communicator& transport) : transport_(transport) {}

  // Every rank makes these calls, whether it has rows or not.

  /// Throws on all the ranks if the work throws on any. The work may make the exchanges below, unless the rank has no
  /// rows.
  void together(const std::function<void()>& work);
  /// Each rank's words, of which all give as many. It is for the work of `together`.
  std::vector<std::uint64_t> gather(std::span<const std::uint64_t> own);
  /// From each rank's number of rows.
  void set_rows(std::span<const std::uint64_t> counts);

  [[nodiscard]] std::size_t rank() const { return transport_.rank(); }
  [[nodiscard]] bool has_empty_shards() const { return size_ < transport_.size(); }
  /// That this rank has put into exchanges, but for their headers.
  [[nodiscard]] std::size_t reduced_bytes() const { return reduced_bytes_; }

  // The rest is for the ranks that have rows. All make the same calls in the same order, on a CPU or a GPU.

  /// In all the shards.
  [[nodiscard]] std::size_t points() const { return points_; }
  /// Where this rank's shard begins among them.
  [[nodiscard]] std::size_t first_row() const { return first_row_; }
  /// How many have rows, and this one's place among them.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t place() const { return place_; }
  [[nodiscard]] bool takes_device_memory() const { return transport_.takes_device_memory(); }

  /// These leave the combination of everyone's values with everyone.
  void merge(std::span<ColumnRange> columns);
  void add(std::span<std::uint64_t> sums, Memory memory = Memory::host);
  [[nodiscard]] bool any(bool own);

  /// For values that all the ranks but one hold as zero bits: leaves that one's with everyone.
  template <class T>
  void unite(std::span<T> values) {
    std::vector<std::uint64_t> words = words_of(std::as_bytes(values));
    if (words.empty()) return;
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

 private:
  /// Returns how many words follow: 0 once every rank has ended its work.
  std::size_t announce(std::size_t words, const std::exception_ptr& failure = {});
  [[noreturn]] void share_failure(const std::exception_ptr& own);
  void send(std::span<std::uint64_t> words, Memory memory = Memory::host);

  Communicator& transport_;
  std::size_t points_ = 0;
  std::size_t first_row_ = 0;
  std::size_t size_ = 0;
  std::size_t place_ = 0;
  std::size_t reduced_bytes_ = 0;
  bool is_over_ = false;  ///< all the ranks know of a failure, or cannot be told
};

}  // namespace kmbench::engine

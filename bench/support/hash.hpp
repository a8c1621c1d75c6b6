#pragma once

#include <xxhash.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string_view>

namespace kmbench::bench {

/// Tells data apart; it is no defence against forgery.
class Hash {
 public:
  Hash& add(const void* data, std::size_t bytes) {
    value_ = XXH3_64bits_withSeed(data, bytes, value_);
    return *this;
  }
  Hash& add(std::string_view text) { return add(text.data(), text.size()); }
  Hash& add(std::span<const double> values) { return add(values.data(), values.size_bytes()); }
  Hash& add(std::uint64_t number) { return add(&number, sizeof number); }

  /// As `add`, if the `last` bytes had been moved to the front.
  Hash& add_rotated(const void* data, std::size_t bytes, std::size_t last) {
    const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
    if (!state) throw std::bad_alloc();
    XXH3_64bits_reset_withSeed(state.get(), value_);
    XXH3_64bits_update(state.get(), static_cast<const std::byte*>(data) + (bytes - last), last);
    XXH3_64bits_update(state.get(), data, bytes - last);
    value_ = XXH3_64bits_digest(state.get());
    return *this;
  }

  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0;
};

}  // namespace kmbench::bench

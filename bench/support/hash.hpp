#pragma once

#include <xxhash.h>

#include <cstddef>
#include <cstdint>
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

  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0;
};

}  // namespace kmbench::bench

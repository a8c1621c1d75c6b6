#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "kmbench/export.hpp"

namespace kmbench {

/// A fault in what the user gave: an option, a file or a value. The message names the thing, the place and the remedy.
class KMBENCH_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The job is valid, but this backend, strategy or implementation cannot take it. A benchmark reports that as a skipped
/// row, and not as a failure.
class KMBENCH_API Declined : public InputError {
 public:
  using InputError::InputError;
};

/// The arrays that a call takes. Weights belong to the points.
enum class Input : std::uint8_t { points, queries, start };

/// What is wrong with the values of an array, and where. Places count from 0.
struct KMBENCH_API Fault {
  enum class Kind : std::uint8_t {
    not_finite,  ///< or beyond `max_magnitude`
    not_whole,   ///< or negative, with integer centroids
    zero_row,    ///< with the cosine metric; it has no column
    bad_weight,  ///< it has no column
    no_weight,   ///< every weight is 0; it has no place
    empty_row,   ///< a `zero_row` of sparse rows, which a weight of 0 would allow
  };

  Kind kind = Kind::not_finite;
  Input input = Input::points;
  std::size_t row = 0;
  std::size_t column = 0;
  double value = 0;
  std::optional<std::size_t> problem{};  ///< of a batch

  /// The message, with places that count from `first`. `name` stands for the array, if it is not empty.
  [[nodiscard]] std::string describe(std::size_t first = 1, const std::string& name = {}) const;
};

/// An InputError that a program can read without parsing its message. The message counts places from 1.
class KMBENCH_API DataError : public InputError {
 public:
  explicit DataError(const Fault& fault, const std::string& name = {})
      : InputError(fault.describe(1, name)), fault_(fault) {}

  [[nodiscard]] const Fault& fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace kmbench

#pragma once

#include <stdexcept>

#include "kmbench/export.hpp"

namespace kmbench {

/// A fault in what the user gave: an option, a file or a value. The message names the thing, the place and the remedy.
class KMBENCH_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An implementation found, only once it had begun, that it cannot take the job. Its row is skipped, and not failed.
class KMBENCH_API Declined : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace kmbench

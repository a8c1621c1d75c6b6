#pragma once

#include <stdexcept>

namespace kmbench {

/// A fault in what the user gave: an option, a file or a value. The message names the thing, the place and the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An implementation found, only once it had begun, that it cannot take the job. Its row is skipped, and not failed.
class Declined : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace kmbench

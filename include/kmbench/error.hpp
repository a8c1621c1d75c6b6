#pragma once

#include <stdexcept>

namespace kmbench {

/// A fault in what the user gave: an option, a file or a value. The message names the thing, the place and the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kmbench

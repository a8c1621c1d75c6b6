#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "kmbench/error.hpp"

namespace kmbench {

/// Succeeds if `action` throws an InputError whose message holds `part`.
template <class Action>
testing::AssertionResult refuses(std::string_view part, const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was refused";
}

}  // namespace kmbench

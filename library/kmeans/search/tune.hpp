#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
namespace kmbench::engine::search {
inline float tune(const char* name, double usual) {
  const char* text = std::getenv((std::string("KB_") + name).c_str());
  return static_cast<float>(text != nullptr ? std::atof(text) : usual);
}
}  // namespace kmbench::engine::search

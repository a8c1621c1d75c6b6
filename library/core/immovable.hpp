#pragma once

namespace kmbench {

/// A base for objects that are held by pointer and never copied.
class Immovable {
 public:
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
  Immovable(Immovable&&) = delete;
  Immovable& operator=(Immovable&&) = delete;

 protected:
  ~Immovable() = default;
};

}  // namespace kmbench

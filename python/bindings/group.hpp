// The ranks of a call from Python.
#pragma once

#include <nanobind/nanobind.h>

#include "kmbench/communicator.hpp"

namespace kmbench::python {

/// For a `Group` of kmbench/_group.py, which must outlive it. Only `add` may be called without the GIL.
class GroupCommunicator final : public Communicator {
 public:
  explicit GroupCommunicator(nanobind::handle group);

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] bool takes_device_memory() const override { return takes_device_memory_; }
  void add(std::span<std::uint64_t> words, Memory memory) override;

  /// Says that a call has succeeded. A later error is then one that the other ranks have yet to hear of.
  void end_call() const { group_.attr("is_told") = false; }

 private:
  nanobind::handle group_;
  std::size_t rank_;
  std::size_t size_;
  bool takes_device_memory_;
};

/// Returns rank 0's value. If any rank has a failure to tell, all throw.
std::uint64_t agree(nanobind::handle group, std::uint64_t value, const std::string& failure, bool is_bad_input);

}  // namespace kmbench::python

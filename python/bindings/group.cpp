#include "python/bindings/group.hpp"

#include "library/core/shards.hpp"

namespace kmbench::python {

GroupCommunicator::GroupCommunicator(nanobind::handle group)
    : group_(group),
      rank_(nanobind::cast<std::size_t>(group.attr("rank"))),
      size_(nanobind::cast<std::size_t>(group.attr("size"))),
      takes_device_memory_(nanobind::cast<bool>(group.attr("takes_device_memory"))) {}

void GroupCommunicator::add(std::span<std::uint64_t> words, Memory memory) {
  const nanobind::gil_scoped_acquire gil;
  const auto address = reinterpret_cast<std::uintptr_t>(words.data());
  // Ctrl-C was held back, and is raised again for the engine to hear between two exchanges.
  if (nanobind::cast<bool>(group_.attr("add")(address, words.size(), memory == Memory::device))) PyErr_SetInterrupt();
}

std::uint64_t agree(nanobind::handle group, std::uint64_t value, const std::string& failure, bool is_bad_input) {
  GroupCommunicator transport(group);
  engine::Shards ranks(transport);
  ranks.together([&] {
    if (!failure.empty()) is_bad_input ? throw InputError(failure) : throw std::runtime_error(failure);
    value = ranks.gather({&value, 1}).front();
  });
  transport.end_call();
  return value;
}

}  // namespace kmbench::python

// The CUDA cards, for code that does not include CUDA's headers. Works in a build without CUDA too.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kmbench/context.hpp"

namespace kmbench {

#ifdef KMBENCH_WITH_CUDA
inline constexpr bool built_with_cuda = true;
#else
inline constexpr bool built_with_cuda = false;
#endif

namespace cuda {

/// The widest table that the kernels take.
inline constexpr std::size_t max_columns = 0x10000;
inline constexpr const char* too_many_columns = "d is at most 65536";

/// A context's pinned memory: the slots that copies go through, three float64 values for each column, and a flag.
inline constexpr std::size_t slot_bytes = std::size_t{8} << 20;
inline constexpr std::size_t slot_count = 4;
inline constexpr std::size_t mailbox_bytes = 3 * sizeof(double) * max_columns + sizeof(int);
inline constexpr std::size_t most_pinned_bytes = slot_count * slot_bytes + mailbox_bytes;

struct Card {
  std::string unavailable;  ///< the reason and the remedy; empty when the card works
  std::string model;
  std::string pci_bus_id;
  int architecture = 0;  ///< of this build's code for it, as in sm_90
};

/// These two ask the driver, and do not start the card.
int card_count();
Card describe_card(int ordinal);

/// Those that any library in this process has started, with this thread's current one first. It does not load the
/// driver.
std::vector<int> started_cards();

/// For a card that works.
std::size_t free_bytes(int ordinal);

/// Throws InputError unless the card works.
std::shared_ptr<engine::ContextState> make_context(const ContextOptions& options);

}  // namespace cuda
}  // namespace kmbench

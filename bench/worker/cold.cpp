#include "bench/worker/cold.hpp"

#include <cstring>
#include <thread>

#include "impls/support/cuda_card.hpp"

namespace kmbench::bench {

bool can_evict(const Device& device) { return &device == &cpu_device() || &device == &cuda_card_device(); }

void CacheSweep::operator()() const {
  if (bytes_.empty()) return;
  const auto read = [&] { [[maybe_unused]] const void* volatile found = std::memchr(bytes_.data(), 0, bytes_.size()); };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads_; ++thread) others.emplace_back(read);
  read();
}

}  // namespace kmbench::bench

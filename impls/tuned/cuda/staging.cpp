#include "impls/tuned/cuda/staging.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "impls/support/cuda.hpp"
#include "library/core/slices.hpp"

namespace kmbench::tuned::gpu {
namespace {

constexpr std::size_t slot_bytes = mailbox_bytes;
constexpr std::size_t slot_count = 4;

struct Slot {
  cuda::Pinned memory = cuda::allocate_pinned(slot_bytes);
  cuda::Event moved = cuda::make_event();

  void send(const Copy& copy, cudaMemcpyKind kind) const {
    cuda::check(cudaMemcpyAsync(copy.to, copy.from, copy.bytes, kind), "a staged copy");
  }
  void mark() const { cuda::check(cudaEventRecord(moved.get()), "a staged copy"); }
  void wait() const { cuda::check(cudaEventSynchronize(moved.get()), "a staged copy"); }
};

const Slot& slot_for(std::size_t piece) {
  static const std::array<Slot, slot_count> slots;
  return slots.at(piece % slot_count);
}

std::vector<Copy> cut_into_pieces(std::initializer_list<Copy> copies) {
  std::vector<Copy> pieces;
  for (const Copy& copy : copies) {
    for (std::size_t at = 0; at < copy.bytes; at += slot_bytes) {
      pieces.push_back({static_cast<std::byte*>(copy.to) + at, static_cast<const std::byte*>(copy.from) + at,
                        std::min(slot_bytes, copy.bytes - at)});
    }
  }
  return pieces;
}

void copy_on_host(const Copy& copy, int threads) {
  const Team team(copy.bytes < (std::size_t{192} << 10) ? 1 : std::min(threads, 16));
  for_slices(team, copy.bytes, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    std::memcpy(static_cast<std::byte*>(copy.to) + first, static_cast<const std::byte*>(copy.from) + first,
                last - first);
  });
}

}  // namespace

void upload(std::initializer_list<Copy> copies, int threads) {
  const std::vector<Copy> pieces = cut_into_pieces(copies);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Slot& slot = slot_for(i);
    if (i >= slot_count) slot.wait();
    copy_on_host({slot.memory.get(), pieces[i].from, pieces[i].bytes}, threads);
    slot.send({pieces[i].to, slot.memory.get(), pieces[i].bytes}, cudaMemcpyHostToDevice);
    if (i + slot_count < pieces.size()) slot.mark();
  }
  cuda::synchronize();
}

void download(std::initializer_list<Copy> copies, int threads) {
  const std::vector<Copy> pieces = cut_into_pieces(copies);
  const auto request = [&](std::size_t i) {
    if (i >= pieces.size()) return;
    slot_for(i).send({slot_for(i).memory.get(), pieces[i].from, pieces[i].bytes}, cudaMemcpyDeviceToHost);
    slot_for(i).mark();
  };
  for (std::size_t i = 0; i < slot_count; ++i) request(i);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    slot_for(i).wait();
    copy_on_host({pieces[i].to, slot_for(i).memory.get(), pieces[i].bytes}, threads);
    request(i + slot_count);
  }
}

void* mailbox() { return slot_for(0).memory.get(); }

}  // namespace kmbench::tuned::gpu

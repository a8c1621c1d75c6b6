#include "library/core/cuda/staging.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "library/core/slices.hpp"

namespace kmbench::cuda {
namespace {

constexpr const char* staged = "a staged copy";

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

/// If the call is cancelled, the slots are left with no copy under way.
void copy_on_host(const Copy& copy, cudaStream_t stream, int threads) try {
  check_stop();
  const Team team(copy.bytes < (std::size_t{192} << 10) ? 1 : std::min(threads, 16));
  for_slices(team, copy.bytes, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    std::memcpy(static_cast<std::byte*>(copy.to) + first, static_cast<const std::byte*>(copy.from) + first,
                last - first);
  });
} catch (...) {
  cudaStreamSynchronize(stream);
  throw;
}

}  // namespace

const Staging::Slot& Staging::slot_for(std::size_t piece) {
  Slot& slot = slots_.at(piece % slot_count);
  if (!slot.memory) slot = {allocate_pinned(slot_bytes), make_event()};
  return slot;
}

void Staging::upload(std::initializer_list<Copy> copies, cudaStream_t stream, int threads) {
  const std::vector<Copy> pieces = cut_into_pieces(copies);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Slot& slot = slot_for(i);
    if (i >= slot_count) check(cudaEventSynchronize(slot.moved.get()), staged);
    copy_on_host({slot.memory.get(), pieces[i].from, pieces[i].bytes}, stream, threads);
    check(cudaMemcpyAsync(pieces[i].to, slot.memory.get(), pieces[i].bytes, cudaMemcpyHostToDevice, stream), staged);
    if (i + slot_count < pieces.size()) check(cudaEventRecord(slot.moved.get(), stream), staged);
  }
  check(cudaStreamSynchronize(stream), staged);
}

void Staging::queue_upload(const Copy& copy, cudaStream_t stream, int threads) {
  for (const Copy& piece : cut_into_pieces({copy})) {
    const Slot& slot = slot_for(queued_++);
    check(cudaEventSynchronize(slot.moved.get()), staged);
    copy_on_host({slot.memory.get(), piece.from, piece.bytes}, stream, threads);
    check(cudaMemcpyAsync(piece.to, slot.memory.get(), piece.bytes, cudaMemcpyHostToDevice, stream), staged);
    check(cudaEventRecord(slot.moved.get(), stream), staged);
  }
}

void Staging::download(std::initializer_list<Copy> copies, cudaStream_t stream, int threads) {
  const std::vector<Copy> pieces = cut_into_pieces(copies);
  const auto request = [&](std::size_t i) {
    if (i >= pieces.size()) return;
    const Slot& slot = slot_for(i);
    check(cudaMemcpyAsync(slot.memory.get(), pieces[i].from, pieces[i].bytes, cudaMemcpyDeviceToHost, stream), staged);
    check(cudaEventRecord(slot.moved.get(), stream), staged);
  };
  for (std::size_t i = 0; i < slot_count; ++i) request(i);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    check(cudaEventSynchronize(slot_for(i).moved.get()), staged);
    copy_on_host({pieces[i].to, slot_for(i).memory.get(), pieces[i].bytes}, stream, threads);
    request(i + slot_count);
  }
}

}  // namespace kmbench::cuda

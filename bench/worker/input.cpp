#include "bench/worker/input.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

#include "datasets/generate.hpp"
#include "datasets/npy.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

data::Table points_in(const Request& request) {
  const data::Table mapped = data::read_npy(request.files.at("points"));
  // The implementation has agreed to the request's type, and perhaps not to the file's.
  return is_half(mapped.type) && mapped.type != request.shape.type ? data::converted(mapped, Element::float32, 1)
                                                                   : mapped;
}

}  // namespace

data::Table queries_in(const Request& request) {
  if (request.shape.queries == 0) return {};
  const data::Table mapped = data::read_npy(request.files.at("queries"));
  return data::make_table(mapped.type, mapped.n, mapped.d,
                          [&](void* x) { std::memcpy(x, mapped.data, mapped.bytes()); });
}

RunInput::RunInput(const Request& request)
    : threads_(request.shape.threads),
      shift_(request.shift_of(0)),
      source_(points_in(request)),
      points_(data::make_table(source_.type, source_.n, source_.d, [&](void* x) { memory_ = x; })) {
  if (request.shape.weighted)
    weights_ = source_weights_ = data::doubles_of(data::read_npy(request.files.at("weights")));
  if (!request.shifts.empty() &&
      (source_.n != request.shape.n || (request.shape.weighted && weights_.size() != source_.n)))
    throw InputError(R"(the files do not have "n" rows)");
  fill();
}

void RunInput::shift_to(std::size_t shift) {
  if (std::exchange(shift_, shift) != shift) fill();
}

void RunInput::fill() {
  const std::size_t bytes = source_.bytes();
  const std::size_t cut = shift_ * source_.d * size_of(source_.type);
  const auto parts = static_cast<std::size_t>(bytes > (std::size_t{8} << 20) ? threads_ : 1);
  const auto copy = [&](std::size_t part) {
    const std::size_t last = bytes * (part + 1) / parts;
    for (std::size_t at = bytes * part / parts, size = 0; at < last; at += size) {
      const std::size_t from = (at + cut) % bytes;
      size = std::min(last - at, bytes - from);
      std::memcpy(static_cast<char*>(memory_) + at, static_cast<const char*>(source_.data) + from, size);
    }
  };
  // Not OpenMP's threads, which would spin on into the timers.
  std::vector<std::jthread> others;
  for (std::size_t part = 1; part < parts; ++part) others.emplace_back(copy, part);
  copy(0);
  if (!weights_.empty())
    std::ranges::rotate_copy(source_weights_, source_weights_.begin() + static_cast<std::ptrdiff_t>(shift_),
                             weights_.begin());
}

}  // namespace kmbench::bench

#include "library/core/shards.hpp"

#include <fmt/core.h>

#include <numeric>

namespace kmbench::engine {
namespace {

/// An exception, as it travels.
struct Failure {
  enum class Kind : std::uint8_t { none, data, declined, input, cancelled, other };

  Kind kind = Kind::none;
  Fault fault{};
  std::array<char, 1024> text{};

  static Failure of(const std::exception_ptr& error) try {
    std::rethrow_exception(error);
  } catch (const DataError& bad) {
    return {Kind::data, bad.fault()};
  } catch (const Declined& declined) {
    return saying(Kind::declined, declined.what());
  } catch (const InputError& bad) {
    return saying(Kind::input, bad.what());
  } catch (const Cancelled& cancelled) {
    return saying(Kind::cancelled, cancelled.what());
  } catch (const std::exception& other) {
    return saying(Kind::other, other.what());
  } catch (...) {
    return saying(Kind::other, "an unknown error");
  }

  static Failure saying(Kind kind, std::string_view what) {
    Failure made{kind};
    what.copy(made.text.data(), made.text.size() - 1);
    return made;
  }

  [[noreturn]] void raise(std::size_t rank) const {
    const std::string message = fmt::format("on rank {}: {}", rank, text.data());
    switch (kind) {
      case Kind::data: throw DataError(fault);
      case Kind::declined: throw Declined(message);
      case Kind::input: throw InputError(message);
      case Kind::cancelled: throw Cancelled(message);
      default: throw std::runtime_error(message);
    }
  }
};

}  // namespace

void Shards::send(std::span<std::uint64_t> words, Memory memory) {
  is_over_ = true;
  transport_.add(words, memory);
  is_over_ = false;
}

std::size_t Shards::announce(std::size_t words, const std::exception_ptr& failure) {
  std::array<std::uint64_t, 3> header{failure ? 1U : 0U, words > 0 ? 1U : 0U, words};
  send(header);
  const auto [failures, senders, total] = header;
  if (failures > 0) share_failure(failure);
  if (words > 0 && total != senders * words) throw std::logic_error("the ranks are out of step");
  return senders > 0 ? total / senders : 0;
}

// Each rank that has failed throws its own error, and the others that of the first.
void Shards::share_failure(const std::exception_ptr& own) {
  std::vector<std::uint64_t> failed(transport_.size());
  failed[rank()] = own ? 1 : 0;
  send(failed);
  const auto first = static_cast<std::size_t>(std::ranges::find(failed, 1U) - failed.begin());
  Failure failure = first == rank() ? Failure::of(own) : Failure();
  std::vector<std::uint64_t> words = words_of(std::as_bytes(std::span(&failure, 1)));
  if (first != rank()) std::ranges::fill(words, 0);
  send(words);
  is_over_ = true;
  if (own) std::rethrow_exception(own);
  std::memcpy(static_cast<void*>(&failure), words.data(), sizeof failure);
  failure.raise(first);
}

void Shards::together(const std::function<void()>& work) {
  is_over_ = false;
  try {
    work();
  } catch (...) {
    if (!is_over_) announce(0, std::current_exception());
    throw;
  }
  std::vector<std::uint64_t> zeros;
  while (const std::size_t words = announce(0)) {
    zeros.assign(words, 0);
    send(zeros);
  }
}

std::vector<std::uint64_t> Shards::gather(std::span<const std::uint64_t> own) {
  std::vector<std::uint64_t> all(own.size() * transport_.size());
  std::ranges::copy(own, &all[rank() * own.size()]);
  add(all);
  return all;
}

void Shards::set_rows(std::span<const std::uint64_t> counts) {
  const auto before = counts.first(rank());
  points_ = std::reduce(counts.begin(), counts.end());
  first_row_ = std::reduce(before.begin(), before.end());
  size_ = counts.size() - static_cast<std::size_t>(std::ranges::count(counts, 0U));
  place_ = before.size() - static_cast<std::size_t>(std::ranges::count(before, 0U));
}

void Shards::merge(std::span<ColumnRange> columns) {
  std::vector<ColumnRange> all(columns.size() * size_);
  std::ranges::fill(all, ColumnRange{0, 0, 0});
  std::ranges::copy(columns, all.begin() + static_cast<std::ptrdiff_t>(place_ * columns.size()));
  unite(std::span(all));
  for (std::size_t at = 0; at < all.size(); ++at) columns[at % columns.size()].merge(all[at]);
  // Which zero a merge keeps would depend on the rank.
  for (ColumnRange& column : columns) column = {column.min + 0.0, column.max + 0.0, column.finest};
}

void Shards::add(std::span<std::uint64_t> sums, Memory memory) {
  if (sums.empty()) return;
  announce(sums.size());
  send(sums, memory);
  reduced_bytes_ += sums.size_bytes();
}

bool Shards::any(bool own) {
  std::array<std::uint64_t, 1> count{own ? 1U : 0U};
  add(count);
  return count[0] > 0;
}

}  // namespace kmbench::engine

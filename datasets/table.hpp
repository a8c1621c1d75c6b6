#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "kmbench/points.hpp"

namespace kmbench::data {

/// Points that keep their memory alive: an allocation, or a mapped file. Copies share it.
struct Table : Points {
  std::shared_ptr<const void> owner;
};

/// Allocates a table, and calls `fill` with a pointer of the right element type to write all of it.
template <class Fill>
Table make_table(Element type, std::size_t n, std::size_t d, const Fill& fill) {
  return Points{nullptr, type}.visit([&](const auto* typed) {
    using T = Pointee<decltype(typed)>;
    const std::shared_ptr<T[]> memory(new T[n * d]);  // NOLINT(*-avoid-c-arrays): a vector would clear it first
    fill(memory.get());
    return Table{{memory.get(), type, n, d}, memory};
  });
}

template <class T>
Table table_of(std::vector<T> values, std::size_t d) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return {{owner->data(), ElementOf<T>::value, owner->size() / d, d}, owner};
}

/// The first n rows, and the others. Both share the table's memory.
inline std::pair<Table, Table> split_at(const Table& table, std::size_t n) {
  std::pair parts(table, table);
  parts.first.n = n;
  parts.second.n -= n;
  parts.second.data = static_cast<const std::byte*>(table.data) + parts.first.bytes();
  return parts;
}

inline std::vector<double> doubles_of(const Points& points) {
  return points.visit([&](const auto* x) { return std::vector<double>(x, x + points.n * points.d); });
}

}  // namespace kmbench::data

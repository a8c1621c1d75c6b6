#include "bench/conformance/awkward.hpp"

#include <cmath>

#include "datasets/generate.hpp"

namespace kmbench::bench {
namespace {

struct Cell {
  std::size_t row;
  std::size_t column;
  std::uint64_t group;  ///< one of a few, for the whole row
};

double value_of(Awkward kind, const data::Recipe& table, const Cell& cell, Random& random) {
  const bool wide = table.type == Element::float64;
  const double top = table.type == Element::uint16 ? 65535 : 255;
  const double home = top * Random(table.seed + cell.group + 1, cell.column).uniform();
  const auto whole_below = [&](std::uint64_t count) { return static_cast<double>(random.below(count)); };
  switch (kind) {
    case Awkward::blobs: return home + top / 10 * random.gaussian();
    case Awkward::uniform: return top * random.uniform();
    case Awkward::ties: return whole_below(5);
    case Awkward::duplicates: return std::floor(home);
    case Awkward::sorted: return top * static_cast<double>(cell.row) / static_cast<double>(table.n);
    case Awkward::offset: return (wide ? 1e9 : 3e6) + home + 20 * random.gaussian();
    case Awkward::near_ties: {
      const double lattice = 1 + whole_below(7);
      return lattice * (1 + (whole_below(9) - 4) * (wide ? 0x1p-27 : 0x1p-23));
    }
    case Awkward::outlier: return cell.row == table.n / 2 ? 1e12 : random.gaussian();
    case Awkward::wide: {
      const double value = random.gaussian();
      return cell.column == 0 ? std::ldexp(value, static_cast<int>(random.below(200)) - 100) : value;
    }
    case Awkward::flags: return cell.column % 5 == 1 ? 3000 * whole_below(4) : whole_below(2);
    case Awkward::huge_offset: return (wide ? -0x1p300 : -0x1p100) * (1 + whole_below(64) * (wide ? 0x1p-52 : 0x1p-23));
    default: return random.gaussian() * (wide ? 0x1p-535 : 0x1p-140);
  }
}

}  // namespace

data::Table awkward_table(Awkward kind, Element type, std::size_t n, std::size_t d, std::uint64_t seed) {
  const data::Recipe table{.n = n, .d = d, .type = type, .seed = seed};
  return data::generate(table, 1, [&](Random& random, std::size_t row, const auto& write) {
    const std::uint64_t group = random.below(12);
    for (std::size_t column = 0; column < d; ++column) write(value_of(kind, table, {row, column, group}, random));
  });
}

}  // namespace kmbench::bench

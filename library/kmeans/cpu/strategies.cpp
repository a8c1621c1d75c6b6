#include "library/kmeans/cpu/strategies.hpp"

#include <array>

#include "library/kmeans/intervals.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine::cpu {
namespace {

/// Each thread has sums of its own.
std::size_t table_bytes(const Shape& shape, std::size_t limbs) {
  return static_cast<std::size_t>(shape.threads + 2) * (limbs * shape.centre_bytes() + 256 * (shape.k + shape.d));
}

bool suits_boxes(const Shape& shape) { return shape.d >= 2 && shape.d <= 4; }

constexpr std::array table{
    Strategy{
        .name = "histogram",
        .takes = "one column on a grid of up to 65,536 values, with centres that do not nearly coincide",
        .applies =
            [](const Shape& shape) {
              if (shape.d != 1) return Applies::never;
              return is_whole(shape.type) ? Applies::surely : Applies::perhaps;
            },
        .bytes =
            [](const Shape& shape, std::size_t /*limbs*/) {
              const std::size_t counts =
                  std::min(shape.n, static_cast<std::size_t>(shape.threads) * ValueGrid::max_bins);
              return 4 * counts + 24 * ValueGrid::max_bins + 24 * shape.k + (is_whole(shape.type) ? 0 : 2 * shape.n);
            },
        .run = cluster_histogram,
    },
    Strategy{
        .name = "sorted",
        .takes = "one floating-point column on one rank, with centres that do not nearly coincide",
        .applies =
            [](const Shape& shape) {
              return shape.d == 1 && !is_whole(shape.type) ? Applies::perhaps : Applies::never;
            },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              return table_bytes(shape, limbs) + shape.n * (size_of(shape.type) + 12 + limbs / 2);
            },
        .run = cluster_sorted,
    },
    Strategy{
        .name = "colours",
        .takes = "three columns of uint8, and up to 65,536 centres",
        .applies =
            [](const Shape& shape) {
              if (shape.type != Element::uint8 || shape.d != 3 || shape.k > 0x10000) return Applies::never;
              return shape.n >= 0x80000 ? Applies::perhaps : Applies::if_forced;
            },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              // Unforced, it gives up at ten bytes a pixel for the threads' counts and as many for their total.
              const std::size_t whole_cube = std::min<std::size_t>(512 * shape.n, 1U << 24);
              const std::size_t forced = static_cast<std::size_t>(shape.threads + 4) * whole_cube + 22 * shape.n;
              return table_bytes(shape, limbs) + (shape.strategy.empty() ? 20 * shape.n : forced);
            },
        .run = cluster_colours,
    },
    Strategy{
        .name = "cells",
        .takes = "two to four columns",
        .applies = [](const Shape& shape) { return suits_boxes(shape) ? Applies::surely : Applies::never; },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              const std::size_t row = shape.d * std::max(size_of(shape.type), sizeof(float));
              return table_bytes(shape, limbs) + shape.n * (row + (shape.k > 0x10000 ? 10 : 8));
            },
        .run = cluster_cells,
    },
    Strategy{
        .name = "filtered",
        .takes = "any job",
        .applies = [](const Shape& /*shape*/) { return Applies::surely; },
        .bytes = [](const Shape& shape,
                    std::size_t limbs) { return table_bytes(shape, limbs) + shape.n * sizeof(float); },
        .run = cluster_filtered,
    },
};

}  // namespace

std::span<const Strategy> strategy_table() { return table; }

}  // namespace kmbench::engine::cpu

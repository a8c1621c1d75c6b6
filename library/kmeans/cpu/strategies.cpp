// The CPU's strategies in the order in which they are tried, with the jobs that each takes and the memory it needs.
#include "library/kmeans/cpu/strategies.hpp"

#include <array>

#include "library/kmeans/cpu/rounds.hpp"
#include "library/kmeans/intervals.hpp"
#include "library/kmeans/skipping.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine::cpu {
namespace {

/// Each thread has sums of its own.
std::size_t table_bytes(const Shape& shape, std::size_t limbs) {
  return static_cast<std::size_t>(shape.threads + 2) * (limbs * shape.centre_bytes() + 256 * (shape.k + shape.d));
}

/// One table of sums, another for the ranks' totals, and the lists of points that changed cluster, which may grow to
/// twice their length. Each thread scores a tile of points against all the centres.
std::size_t shared_table_bytes(const Shape& shape, std::size_t limbs) {
  return (2 * limbs + 1) * shape.centre_bytes() + 24 * shape.n +
         static_cast<std::size_t>(shape.threads + 2) * (256 * (shape.k + shape.d) + 8 * limbs * shape.d);
}

/// Below these sizes the ranking and the bounds cost more than the narrower product saves.
bool int8_pays(const Shape& shape) { return shape.d >= 32 && shape.k * shape.d >= 0x8000 && shape.n >= 1024; }

bool suits_boxes(const Shape& shape) { return shape.d >= 2 && shape.d <= 4; }

constexpr std::array table{
    Strategy{
        .name = "histogram",
        .takes = "one column on a grid of up to 65,536 values, with centres that do not nearly coincide, and no "
                 "weights or cosine",
        .applies =
            [](const Shape& shape) {
              if (!is_plain_line(shape)) return Applies::never;
              return is_whole(shape.type) ? Applies::surely : Applies::perhaps;
            },
        .bytes =
            [](const Shape& shape, std::size_t /*limbs*/) {
              const std::size_t counts =
                  std::min(shape.n, static_cast<std::size_t>(shape.threads) * ValueGrid::max_bins);
              return 4 * counts + 24 * ValueGrid::max_bins + 24 * shape.k + (is_whole(shape.type) ? 0 : 2 * shape.n);
            },
        .make = histogram_assigner,
    },
    Strategy{
        .name = "sorted",
        .takes = "one floating-point column, with centres that do not nearly coincide, and no weights or "
                 "cosine",
        .applies =
            [](const Shape& shape) {
              return is_plain_line(shape) && !is_whole(shape.type) ? Applies::perhaps : Applies::never;
            },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              return table_bytes(shape, limbs) + shape.n * (size_of(shape.type) + 12 + limbs / 2);
            },
        .make = sorted_assigner,
    },
    Strategy{
        .name = "colours",
        .takes = "three columns of uint8, and up to 65,536 centres, with no weights or cosine",
        .applies =
            [](const Shape& shape) {
              if (shape.type != Element::uint8 || shape.d != 3 || shape.k > 0x10000 || shape.weighted)
                return Applies::never;
              return shape.n >= 0x80000 ? Applies::perhaps : Applies::if_forced;
            },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              // Unforced, it gives up at ten bytes a pixel for the threads' counts and as many for their total.
              const std::size_t whole_cube = std::min<std::size_t>(512 * shape.n, 1U << 24);
              const std::size_t forced = static_cast<std::size_t>(shape.threads + 4) * whole_cube + 22 * shape.n;
              return table_bytes(shape, limbs) + (shape.strategy.empty() ? 20 * shape.n : forced);
            },
        .make = colours_assigner,
    },
    Strategy{
        .name = "cells",
        .takes = "two to four columns",
        .applies = [](const Shape& shape) { return suits_boxes(shape) ? Applies::surely : Applies::never; },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              const std::size_t row = shape.d * std::max(size_of(shape.type), sizeof(float));
              return table_bytes(shape, limbs) +
                     shape.n * (row + (shape.k > 0x10000 ? 10 : 8) + (shape.weighted ? 8 : 0));
            },
        .make = cells_assigner,
    },
    Strategy{
        .name = "int8",
        .takes = int8::takes,
        .applies =
            [](const Shape& shape) {
              if (!int8::can_take(shape)) return Applies::never;
              return int8_pays(shape) ? Applies::perhaps : Applies::if_forced;
            },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              const std::size_t width = int8::padded_columns(shape.d);
              const std::size_t each_thread = 64 * width + 0x60000;
              return shared_table_bytes(shape, limbs) + shape.n * int8_point_bytes(shape.d) +
                     (shape.k + 64) * 6 * width + static_cast<std::size_t>(shape.threads) * each_thread;
            },
        .make = int8_assigner,
        .takes_new_points = true,
    },
    Strategy{
        .name = "filtered",
        .takes = "any job",
        .applies = [](const Shape& /*shape*/) { return Applies::surely; },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              return (shares_sums(shape.k, shape.d) ? shared_table_bytes : table_bytes)(shape, limbs) +
                     shape.n * sizeof(float);
            },
        .make = filtered_assigner,
        .takes_new_points = true,
    },
};

}  // namespace

std::span<const Strategy> strategy_table() { return table; }

}  // namespace kmbench::engine::cpu

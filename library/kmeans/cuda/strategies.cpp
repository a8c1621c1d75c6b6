// The GPU's strategies in the order in which they are tried, with the jobs that each takes and the memory it needs.
#include "library/kmeans/cuda/strategies.hpp"

#include <array>

#include "library/distance/cuda/int8_scorer.hpp"
#include "library/kmeans/intervals.hpp"
#include "library/kmeans/skipping.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine::gpu {
namespace {

bool suits_intervals(const Shape& shape) { return is_plain_line(shape) && shape.k <= max_interval_centres; }

bool suits_boxes(const Shape& shape) { return shape.d >= 2 && shape.d <= 4 && shape.k <= most_box_centres; }

/// With more, `blocks` is quicker than `cells`.
constexpr std::size_t most_cell_centres = 640;

std::size_t table_bytes(const Shape& shape, std::size_t limbs) { return (2 * limbs + 7) * shape.centre_bytes(); }

std::size_t filter_bytes(const Shape& shape, std::size_t limbs) { return table_bytes(shape, limbs) + 20 * shape.n; }

/// A round of `int8` has a fixed cost of about 0.06 ms, and in few columns `tensor` is close behind it.
bool int8_pays(const Shape& shape) {
  const double work = static_cast<double>(shape.n * shape.d) * static_cast<double>(shape.k);
  if (shape.d > most_tensor_columns) return work >= 0x1p22;
  return shape.d >= 32 && shape.k * shape.d * shape.d >= 0x200000 && work >= 0x1p32;
}

/// For each point: the packed row, 100 bytes of bounds and lists, and 72 that the steps use in turn.
std::size_t int8_bytes(const Shape& shape, std::size_t limbs) {
  const std::size_t width = packed_width(shape.d);
  return 2 * limbs * shape.centre_bytes() + (shape.k + 256) * (3 * width + 160) +
         shape.n * ((keeps_fine_points(shape.type) ? 2 : 1) * width + 172);
}

constexpr std::array table{
    Strategy{
        .name = "histogram",
        .takes = "one column on a grid of up to 65,536 values, with up to 1,024 centres that do not nearly coincide, "
                 "and no weights or cosine",
        .applies =
            [](const Shape& shape) {
              if (!suits_intervals(shape)) return Applies::never;
              return is_whole(shape.type) ? Applies::surely : Applies::perhaps;
            },
        .bytes = [](const Shape& /*shape*/, std::size_t /*limbs*/) { return 24 * ValueGrid::max_bins; },
        .make = histogram_assigner,
    },
    Strategy{
        .name = "sorted",
        .takes = "one floating-point column, with up to 1,024 centres that do not nearly coincide, "
                 "and no weights or cosine",
        .applies =
            [](const Shape& shape) {
              return suits_intervals(shape) && !is_whole(shape.type) ? Applies::perhaps : Applies::never;
            },
        .bytes = [](const Shape& shape,
                    std::size_t limbs) { return shape.n * (4 * size_of(shape.type) + 8 + limbs / 2); },
        .make = sorted_assigner,
    },
    Strategy{
        .name = "colours",
        .takes = "three columns of uint8, and as many centres as `cells`, with no weights or cosine",
        .applies =
            [](const Shape& shape) {
              if (shape.type != Element::uint8 || shape.d != 3 || shape.weighted || !suits_boxes(shape))
                return Applies::never;
              return shape.n >= 0x400000 ? Applies::perhaps : Applies::if_forced;
            },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              const std::size_t rows =
                  std::min<std::size_t>(shape.strategy.empty() ? shape.n / 3 : shape.n, all_colours);
              return table_bytes(shape, limbs) + sizeof(unsigned) * all_colours +
                     rows * (row_bytes(3, Element::float32) + 3);
            },
        .make = colours_assigner,
    },
    Strategy{
        .name = "cells",
        .takes = "two to four columns, and up to 1,024 centres whose sums fit in shared memory",
        .applies =
            [](const Shape& shape) {
              if (!suits_boxes(shape)) return Applies::never;
              return shape.k <= most_cell_centres ? Applies::perhaps : Applies::if_forced;
            },
        .bytes =
            [](const Shape& shape, std::size_t limbs) {
              return table_bytes(shape, limbs) +
                     shape.n * (row_bytes(shape.d, shape.type) + 11 + (shape.weighted ? 8 : 0));
            },
        .make = cells_assigner,
    },
    Strategy{
        .name = "blocks",
        .takes = "up to four columns",
        .applies =
            [](const Shape& shape) {
              if (shape.d > 4) return Applies::never;
              return shape.k > (shape.d == 1 ? max_interval_centres : most_cell_centres) ? Applies::surely
                                                                                         : Applies::if_forced;
            },
        .bytes = [](const Shape& shape, std::size_t limbs) { return table_bytes(shape, limbs) + 28 * shape.n; },
        .make = blocks_assigner,
    },
    Strategy{
        .name = "int8",
        .takes = int8::takes,
        .applies =
            [](const Shape& shape) {
              if (!int8::can_take(shape)) return Applies::never;
              return int8_pays(shape) ? Applies::perhaps : Applies::if_forced;
            },
        .bytes = int8_bytes,
        .make = int8_assigner,
        .takes_new_points = true,
        .gives_way = true,
    },
    Strategy{
        .name = "int8-mma",
        .takes = int8::takes,
        .applies = [](const Shape& shape) { return int8::can_take(shape) ? Applies::if_forced : Applies::never; },
        .bytes = int8_bytes,
        .make = int8_mma_assigner,
    },
    Strategy{
        .name = "tensor",
        .takes = "up to 128 columns that matter, with no far outlier, on compute capability 8.0 or later",
        .applies = [](const Shape& /*shape*/) { return Applies::perhaps; },
        .bytes = filter_bytes,
        .make = tensor_assigner,
        .takes_new_points = true,
        .least_architecture = 80,
    },
    Strategy{
        .name = "filtered",
        .takes = "any job",
        .applies = [](const Shape& /*shape*/) { return Applies::surely; },
        .bytes = filter_bytes,
        .make = filtered_assigner,
        .takes_new_points = true,
    },
};

}  // namespace

std::span<const Strategy> strategy_table() { return table; }

}  // namespace kmbench::engine::gpu

// The optimal clusters of sorted values.
#pragma once

#include <span>
#include <vector>

namespace kmbench::engine {

/// The means, in rising order, of the k runs of values that have the least weighted sum of squared distances. The
/// values must be sorted, and the weights positive. With k values or fewer, it returns those.
std::vector<double> optimal_means(std::span<const double> values, std::span<const double> weights, std::size_t k);

}  // namespace kmbench::engine

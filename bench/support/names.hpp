// The words that files and the command line use for enumerations, and what to say about a word that is none of them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kmbench/registry.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {

enum class Status : std::uint8_t { ok, skipped, failed, timeout };
enum class Profile : std::uint8_t { quick, standard, full };

template <class Enum>
inline constexpr auto words = nullptr;
template <std::size_t Count>
using Words = std::array<std::string_view, Count>;

template <>
inline constexpr Words<4> words<Status>{"ok", "skipped", "failed", "timeout"};
template <>
inline constexpr Words<3> words<Profile>{"quick", "standard", "full"};
template <>
inline constexpr Words<2> words<Problem>{"kmeans", "nearest"};
template <>
inline constexpr Words<4> words<Precision>{"float16", "float32", "float64", "exact"};
template <>
inline constexpr Words<5> words<Verdict>{"wrong", "approximate", "drifted", "close", "exact"};
template <>
inline constexpr Words<3> words<Hardware>{"cpu", "gpu", "software"};
template <>
inline constexpr auto words<Element> = element_names;
template <>
inline constexpr Words<4> words<Metric>{"euclidean", "cosine", "inner_product", "sqeuclidean"};
template <>
inline constexpr Words<2> words<EmptyClusters>{"keep", "relocate"};
/// In experiment and results files, "kmeans++" is the start on a sample, so that their cases keep their meaning.
template <>
inline constexpr Words<7> words<engine::StartMethod>{"first",         "random", "kmeans++", "median-cut",
                                                     "full-kmeans++", "search", "auto"};

/// Where `name` is among `known`. Otherwise throws InputError, suggesting the nearest match. `kind` is what it names.
std::size_t index_of(std::string_view name, std::span<const std::string> known, std::string_view kind);

template <class Enum>
std::string word_for(Enum value) {
  return std::string(words<Enum>.at(static_cast<std::size_t>(value)));
}

template <class Enum>
Enum named(std::string_view word, std::string_view kind) {
  return static_cast<Enum>(index_of(word, std::vector<std::string>(words<Enum>.begin(), words<Enum>.end()), kind));
}

}  // namespace kmbench::bench

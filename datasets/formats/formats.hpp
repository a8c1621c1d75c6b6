// The formats that declare their own columns. No reader trusts a count in a header. Each throws InputError.
#pragma once

#include <string_view>

#include "datasets/read.hpp"

namespace kmbench::data {

/// The vectors of the TEXMEX corpus, which only the name can tell: each is its length, then its values.
bool is_vecs(std::string_view extension);
NamedTable read_vecs(const InputFile& source);

/// The tensor that the options name, or the only matrix.
bool is_safetensors(std::string_view bytes);
NamedTable read_safetensors(const InputFile& source);

/// Weka's tables, dense or sparse.
bool is_arff(std::string_view text);
NamedTable read_arff(const InputFile& text);

/// Leica's scans: blocks of points, each under its count.
bool is_pts(const InputFile& text);
NamedTable read_pts(const InputFile& text);

/// The vertices.
bool is_ply(std::string_view bytes);
NamedTable read_ply(const InputFile& source);

/// The Point Cloud Library's.
bool is_pcd(std::string_view bytes);
NamedTable read_pcd(const InputFile& source);

/// Throw at a known format that is not read, and say how to convert it.
void refuse_foreign_bytes(const InputFile& source);
void refuse_foreign_text(const InputFile& text);

}  // namespace kmbench::data

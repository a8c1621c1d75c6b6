// libFuzzer's targets for the parsers written here, chosen with -DTARGET=fuzz_NAME. scripts/fuzz.sh runs them.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "datasets/formats/formats.hpp"
#include "datasets/image/codecs.hpp"
#include "datasets/npy.hpp"
#include "datasets/sparse.hpp"
#include "datasets/text/number.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {

void require(bool holds) {
  if (!holds) std::abort();
}

/// Reads every value, so that the sanitizer sees a table that is larger than its memory.
bool all_finite(const Points& points) {
  bool finite = true;
  for (const double value : doubles_of(points)) finite = std::isfinite(value) && finite;
  return finite;
}

/// The length picks the options, so that every byte is the file's.
void fuzz_table(std::string_view bytes, const std::string& name) {
  ReadOptions options;
  if (bytes.size() % 7 == 1) options.columns = {"2", "x"};
  if (bytes.size() % 7 == 2) options.decimal = ',';
  if (bytes.size() % 7 == 3) options.header = bytes.size() % 2 == 0;
  if (bytes.size() % 7 == 4) options.delimiter = ", ;\t"[bytes.size() % 4];
  if (bytes.size() % 7 == 5) options.exclude = {"1"};
  if (bytes.size() % 5 == 1) options.totals = true;
  if (bytes.size() % 5 == 2) options.comments = false;
  if (bytes.size() % 11 == 0) options.skip_lines = {"2"};
  // These are not checked for missing values until they are used.
  options.drop_missing =
      bytes.size() % 3 == 0 || name == "t.fvecs" || is_npy(bytes) || is_safetensors(bytes) || name == "t.safetensors";
  const NamedTable table = read_table({{bytes}, name, options});
  require(table.n > 0 && table.d > 0 && all_finite(table) && (table.names.empty() || table.names.size() == table.d));
  require(std::ranges::adjacent_find(table.dropped, std::greater_equal()) == table.dropped.end());
  require(table.dropped.empty() || table.dropped.back() < table.n + table.dropped.size());
}

// Each of these starts from its own corpus.
void fuzz_text(std::string_view bytes) { fuzz_table(bytes, "t.csv"); }
void fuzz_arff(std::string_view bytes) { fuzz_table(bytes, "t.arff"); }
void fuzz_pts(std::string_view bytes) { fuzz_table(bytes, "t.pts"); }
void fuzz_ply(std::string_view bytes) { fuzz_table(bytes, "t.ply"); }
void fuzz_pcd(std::string_view bytes) { fuzz_table(bytes, "t.pcd"); }
void fuzz_vecs(std::string_view bytes) { fuzz_table(bytes, "t.fvecs"); }
void fuzz_safetensors(std::string_view bytes) { fuzz_table(bytes, "t.safetensors"); }

void fuzz_sparse(std::string_view bytes) {
  const SparseTable table = read_sparse_text({{bytes}, bytes.starts_with('%') ? "t.mtx" : "t.svm", ReadOptions()});
  require(table.columns.size() == table.values.size() && std::ranges::is_sorted(table.row_starts));
  require(std::cmp_equal(table.row_starts.back(), table.values.size()));
  for (const std::int64_t column : table.columns) require(column >= 0 && std::cmp_less(column, table.d));
}

/// The quick readers and the careful one agree with the C library.
void fuzz_number(std::string_view bytes) {
  double quick = 0;
  const auto check = [&](const char* end) {
    if (end == nullptr) return;
    const double expected = std::strtod(std::string(bytes.data(), end).c_str(), nullptr);
    require(std::memcmp(&quick, &expected, sizeof quick) == 0);
  };
  check(take_plain_number(bytes.data(), bytes.data() + bytes.size(), '.', quick));
  check(take_whole_number(bytes.data(), bytes.data() + bytes.size(), quick));
  const std::optional<Number> number = number_in(bytes);
  if (number && bytes.find_first_of(",D\xe2") == std::string_view::npos) {
    require(number->value == std::strtod(std::string(bytes).c_str(), nullptr));
  }
}

void fuzz_npy(std::string_view bytes) {
  const Table whole = parse_npy({bytes}, "npy");
  const Table part = parse_npy({bytes}, "npy", whole.n / 2, whole.n);
  require(part.n == whole.n - whole.n / 2 && (all_finite(part) || !all_finite(whole)));
  const std::size_t skipped = whole.bytes() - part.bytes();
  require(std::memcmp(static_cast<const char*>(whole.data) + skipped, part.data, part.bytes()) == 0);
}

void fuzz_pnm(std::string_view bytes) {
  if (!is_pnm(bytes)) return;
  const Image image = parse_image({bytes}, "pnm");
  require(image.pixels.n == image.width * image.height && all_finite(image.pixels));
}

void fuzz_exif(std::string_view bytes) {
  Stored image{{3, 2, table_of<std::uint8_t>({1, 2, 3, 4, 5, 6}, 1)}, exif_orientation(bytes)};
  set_upright(image);
  require(image.width * image.height == 6 && all_finite(image.pixels));
}

}  // namespace kmbench::data

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    kmbench::data::TARGET({bytes, size});
  } catch (const kmbench::InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}

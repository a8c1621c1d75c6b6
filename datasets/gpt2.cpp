#include "datasets/gpt2.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "datasets/download.hpp"
#include "datasets/generate.hpp"
#include "datasets/npy.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

constexpr Points gpt2_shape{nullptr, Element::float32, 50'257, 768};
constexpr std::string_view gpt2_file = "gpt2-wte.npy";
// The revision is fixed, so the tensor's place is too, and the other 394 MB of the model need not be fetched.
constexpr std::string_view gpt2_address =
    "https://huggingface.co/openai-community/gpt2/resolve/607a30d783dfa663caf39e06633721c8d4cfcd7e/model.safetensors";
constexpr std::size_t gpt2_offset = 287'223'763;
constexpr std::string_view gpt2_sha256 = "e182e433b37dbdb47448e0413c840edf6965113c1fc8048c63b69795d8cf875a";

void download_gpt2(const fs::path& path) try {
  const Address address = addresses_from("KMBENCH_GPT2_URL", gpt2_address).front();
  fmt::print(stderr, "downloading GPT-2's token table (154 MB; OpenAI, modified MIT licence) from {}\n", address.name);
  const std::string values = download_part(address, gpt2_offset, gpt2_shape.bytes());
  if (sha256(values) != gpt2_sha256) throw InputError(address.name + ": its checksum is not the table's");
  std::error_code ignored;  // the write names the cause
  fs::create_directories(path.parent_path(), ignored);
  write_file(path, {npy_header(gpt2_shape), values});
} catch (const InputError& error) {
  throw InputError(fmt::format("GPT-2's token table could not be downloaded; {}", error.what()));
}

Table verified_gpt2(const fs::path& path) try {
  Table table = read_npy(path);
  const bool shaped = table.type == gpt2_shape.type && table.n == gpt2_shape.n && table.d == gpt2_shape.d;
  if (!shaped || sha256({static_cast<const char*>(table.data), table.bytes()}) != gpt2_sha256)
    throw InputError(path.string() + ": its checksum is not that of GPT-2's token table");
  return table;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}; delete the file and run `kmbench fetch gpt2`", error.what()));
}

}  // namespace

fs::path find_gpt2(bool may_download) {
  if (fs::path kept = find_kept(gpt2_file); !kept.empty()) return kept;
  if (!may_download || !downloads_allowed()) {
    throw InputError(fmt::format(
        "{} is in neither KMBENCH_DATA_DIR nor the cache; with downloads on, `kmbench fetch gpt2` gets it (154 MB)",
        gpt2_file));
  }
  download_gpt2(cache_directory() / gpt2_file);
  return cache_directory() / gpt2_file;
}

std::string resolve_gpt2(Recipe& recipe, bool may_download) {
  if (recipe.n == 0) recipe.n = gpt2_shape.n;
  if (recipe.d == 0) recipe.d = gpt2_shape.d;
  if (is_whole(recipe.type)) throw InputError("GPT-2's token table holds fractions, so its type cannot be a whole one");
  // One failed download serves a whole run.
  static std::string failure;
  recipe.missing = failure;
  // A case that --n or --d has made too large is left out, and the experiment's generated cases still run.
  if (recipe.n > gpt2_shape.n || recipe.d > gpt2_shape.d)
    recipe.missing = fmt::format("GPT-2's token table has only {} rows of {} columns", gpt2_shape.n, gpt2_shape.d);
  try {
    if (recipe.missing.empty()) find_gpt2(may_download);
  } catch (const InputError& error) {
    recipe.missing = error.what();
    if (may_download) failure = recipe.missing;
  }
  return {};
}

Table read_gpt2(const Recipe& recipe, int threads) {
  const Table table = verified_gpt2(find_gpt2(false));
  const auto* x = static_cast<const float*>(table.data);
  return generate(recipe, threads, [&](Random& /*random*/, std::size_t i, const auto& write) {
    for (std::size_t c = 0; c < recipe.d; ++c) write(x[i * table.d + c]);
  });
}

}  // namespace kmbench::data

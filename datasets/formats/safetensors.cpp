#include <fmt/core.h>

#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>

#include "datasets/columns.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/limits.hpp"
#include "datasets/stored.hpp"
#include "datasets/text/encoding.hpp"

namespace kmbench::data {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint64_t);

struct Tensor {
  std::string name;
  std::string type;
  std::vector<std::size_t> shape;
  std::vector<std::size_t> offsets;
};

std::uint64_t header_length(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  return length;
}

std::vector<std::size_t> sizes_in(const nlohmann::json& list) {
  std::vector<std::size_t> sizes;
  for (const nlohmann::json& size : list.get_ref<const nlohmann::json::array_t&>())
    sizes.push_back(size.is_number_unsigned() ? size.get<std::size_t>() : SIZE_MAX);
  return sizes;
}

std::vector<Tensor> tensors_in(std::string_view header, const InputFile& source) try {
  std::vector<Tensor> tensors;
  const nlohmann::json json = nlohmann::json::parse(header);
  for (const auto& item : json.items()) {
    if (item.key() == "__metadata__") continue;
    const nlohmann::json& entry = item.value();
    tensors.push_back({item.key(), entry.at("dtype").get<std::string>(), sizes_in(entry.at("shape")),
                       sizes_in(entry.at("data_offsets"))});
  }
  return tensors;
} catch (const nlohmann::json::exception& error) {
  source.fail(
      fmt::format("its safetensors header is damaged: {}", as_utf8(std::string_view(error.what()).substr(0, 200))));
}

Tensor choose_tensor(std::vector<Tensor> tensors, const InputFile& source) {
  const std::string& wanted = source.options.tensor;
  const auto named = std::ranges::find(tensors, wanted, &Tensor::name);
  if (!wanted.empty() && named != tensors.end()) return *named;
  if (wanted.empty() && tensors.size() == 1) return tensors[0];
  std::erase_if(tensors, [](const Tensor& tensor) { return tensor.shape.size() != 2; });
  if (wanted.empty() && tensors.size() == 1) return tensors[0];
  std::ranges::stable_sort(tensors, std::greater(), [](const Tensor& tensor) { return tensor.shape[0]; });
  std::string list;
  for (const Tensor& tensor : std::span(tensors).first(std::min<std::size_t>(tensors.size(), 8)))
    list += fmt::format("{} \"{}\" ({} by {})", list.empty() ? ", such as" : ",", tensor.name.substr(0, 200),
                        tensor.shape[0], tensor.shape[1]);
  source.fail(fmt::format("{}it holds {} matrices{}; {}",
                          wanted.empty() ? "" : fmt::format("it has no tensor {}; ", in_quotes(wanted)), tensors.size(),
                          list, source.options.takes_flags ? "choose with --tensor NAME" : "save one alone"));
}

StoredType tensor_type(const Tensor& tensor, const InputFile& source) {
  if (tensor.type == "BF16") return {'V', 2};
  if (tensor.type == "BOOL") return {'b', 1};
  for (const std::size_t size : {1, 2, 4, 8}) {
    for (const char kind : {'f', 'i', 'u'}) {
      if (lower_case(tensor.type) == fmt::format("{}{}", kind, 8 * size) && (kind != 'f' || size > 1))
        return {kind, size};
    }
  }
  source.fail(fmt::format("the tensor {} has the type {}; save it as float16, bfloat16 or float32",
                          in_quotes(tensor.name), in_quotes(tensor.type)));
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > length_bytes + 1 && bytes.substr(length_bytes).starts_with("{\"") &&
         header_length(bytes) >> 32 == 0;
}

NamedTable read_safetensors(const InputFile& source) {
  const std::string_view bytes = source.file.bytes;
  if (bytes.size() <= length_bytes || bytes[length_bytes] != '{') {
    refuse_foreign_bytes(source);
    source.fail("it is not a safetensors file");
  }
  const std::size_t length = header_length(bytes);
  if (length > max_line_bytes)
    source.fail(fmt::format("its header is longer than the limit of {} MiB", max_line_bytes >> 20));
  if (length > bytes.size() - length_bytes) source.fail("it ends inside its header; it was cut short");
  const Tensor tensor = choose_tensor(tensors_in(bytes.substr(length_bytes, length), source), source);
  const std::string title = "the tensor " + in_quotes(tensor.name);
  if (tensor.shape.empty() || tensor.shape.size() > 2)
    source.fail(fmt::format("{} has {} dimensions; reshape it to rows and columns", title, tensor.shape.size()));
  const std::size_t n = tensor.shape[0];
  const std::size_t d = tensor.shape.size() == 2 ? tensor.shape[1] : 1;
  if (n == 0 || d == 0) source.fail(fmt::format("{} is empty: {} rows of {} columns", title, n, d));
  source.require_shape(n, d);
  const StoredType type = tensor_type(tensor, source);
  const std::vector<std::size_t>& offsets = tensor.offsets;
  if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] - offsets[0] != n * d * type.size)
    source.fail(fmt::format("the data_offsets of {} do not span its {} rows of {} columns", title, n, d));
  const std::string_view body = bytes.substr(length_bytes + length);
  if (offsets[1] > body.size()) source.fail(fmt::format("it ends before {} does; it was cut short", title));
  NamedTable table{
      table_from({type, body.data() + offsets[0], n, d, d * type.size, type.size}, source.file, source.name)};
  if (source.options.tensor.empty()) table.notices.push_back(fmt::format("{}: read {}", source.name, title));
  return select_from(std::move(table), source);
}

}  // namespace kmbench::data

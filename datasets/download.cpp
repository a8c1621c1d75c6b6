#include "datasets/download.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

constexpr long patience_seconds = 5;

struct Body {
  std::string bytes;
  std::size_t limit;
};

std::size_t receive(const char* piece, std::size_t /*size*/, std::size_t count, void* target) {
  auto& body = *static_cast<Body*>(target);
  body.bytes.append(piece, count);
  return body.bytes.size() > body.limit ? 0 : count;
}

}  // namespace

std::string download(const std::string& url, std::size_t limit) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) throw InputError("libcurl did not start");
  Body body{{}, limit};
  std::array<char, CURL_ERROR_SIZE> error{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, "kmbench");
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 10'000L);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, error.data());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);
  const CURLcode status = curl_easy_perform(curl.get());
  if (body.bytes.size() > limit) throw InputError(fmt::format("{}: it sent more than {} bytes", url, limit));
  if (status != CURLE_OK) {
    throw InputError(fmt::format("{}: {}", url, error.front() != 0 ? error.data() : curl_easy_strerror(status)));
  }
  return std::move(body.bytes);
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL could not compute SHA-256");
  }
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace kmbench::data

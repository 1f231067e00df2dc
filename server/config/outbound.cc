#include "server/config/outbound.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "server/base/file.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr size_t kLargestPemFile = size_t{4} << 20;

// HOST:PORT of an http or https URL. No error repeats the URL, which may hold a secret.
std::optional<std::string> HostOf(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), &curl_url_cleanup);
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owned(value, &curl_free);
    return std::string(value != nullptr ? value : "");
  };
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  if (const std::string scheme = part(CURLUPART_SCHEME); scheme != "http" && scheme != "https") {
    return std::nullopt;
  }
  return part(CURLUPART_HOST) + ":" + part(CURLUPART_PORT);
}

void ReadPem(Reader& reader, const Node& node, std::string& pem) {
  const auto path = reader.Path(node);
  if (!path) return;
  absl::StatusOr<std::string> text = ReadFile(*path, kLargestPemFile);
  if (!text.ok()) return reader.Check(node, text.status());
  pem = std::string(absl::StripPrefix(*text, "\xEF\xBB\xBF"));
  if (!absl::StrContains(pem, "-----END ")) {
    reader.Report(node, Quote(path->string()) + " is not a whole PEM file");
  }
}

}  // namespace

void ReadUrl(Reader& reader, const Node& node, HttpConfig& http) {
  const auto url = reader.Text(node);
  if (!url) return;
  const auto host = HostOf(http.url = *url);
  if (!host) return reader.Report(node, "expected a URL such as http://127.0.0.1:8080/notify");
  http.host = *host;
}

void ReadProxy(Reader& reader, const Node& node, HttpConfig& http) {
  const auto url = reader.Text(node);
  if (url && !HostOf(http.proxy = *url)) {
    reader.Report(node, "expected a URL such as http://127.0.0.1:3128");
  }
}

void ReadHttpHeaders(Reader& reader, const Node& node, HttpConfig& http) {
  for (const Node& header : reader.Entries(node)) {
    const std::string value = reader.Text(header).value_or("");
    const std::string name = absl::AsciiStrToLower(header.key);
    if (!IsName(name, "-_.")) {
      reader.Report(header, "a header's name holds only letters, digits, -, _ and .");
    } else if (absl::StartsWith(name, "sluice-") || name == "content-length" ||
               name == "transfer-encoding") {
      reader.Report(header, "it is set by sluice for each job");
    } else if (std::any_of(value.begin(), value.end(), absl::ascii_iscntrl)) {
      reader.Report(header, "a header's value is one line of text");
    }
    http.headers[header.key] = value;
  }
}

void ReadTarget(Reader& reader, const Node& node, GrpcConfig& grpc) {
  const auto text = reader.Text(node);
  if (!text) return;
  if (absl::string_view path = *text; absl::ConsumePrefix(&path, "unix:") && !path.empty()) {
    grpc.target = "unix:" + (reader.directory() / std::string(path)).lexically_normal().string();
    return;
  }
  const size_t colon = text->rfind(':');
  int port = 0;
  if (colon == std::string::npos || !IsName(text->substr(0, colon), "-_.[]:") ||
      !absl::SimpleAtoi(text->substr(colon + 1), &port) || port < 1 || port > UINT16_MAX) {
    return reader.Report(node,
                         Quote(*text) + " is not HOST:PORT or unix:PATH, such as 127.0.0.1:7000");
  }
  grpc.target = "dns:///" + *text;
}

std::optional<OutboundTls> ReadOutboundTls(Reader& reader, const Node& node) {
  OutboundTls tls;
  if (node.kind == Node::Kind::kScalar) {
    return reader.Flag(node).value_or(true) ? std::optional(tls) : std::nullopt;
  }
  const size_t problems_before = reader.problem_count();
  reader.Fields(node, {
                          {"ca", [&](auto& field) { ReadPem(reader, field, tls.ca); }},
                          {"cert", [&](auto& field) { ReadPem(reader, field, tls.cert); }},
                          {"key", [&](auto& field) { ReadPem(reader, field, tls.key); }},
                          {"name", [&](auto& field) { Assign(tls.name, reader.Text(field)); }},
                      });
  if (reader.problem_count() == problems_before && tls.cert.empty() != tls.key.empty()) {
    reader.Report(node, "cert and key go together");
  }
  return tls;
}

}  // namespace sluice

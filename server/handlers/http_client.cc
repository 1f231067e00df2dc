#include "server/handlers/http_client.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"

namespace sluice {
namespace {

constexpr int64_t kConnectSeconds = 10;
// Many servers close a connection after five idle seconds, and a request could cross that.
constexpr int64_t kLongestIdleSeconds = 4;
constexpr int kLongestPollMs = 60'000;
constexpr int64_t kLongestRetryAfterSeconds = 24 * 3600;

CURLM* NewMulti() {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_multi_init();
}

}  // namespace

HttpClient::HttpClient(const HttpConfig& config, size_t max_body)
    : max_body_(max_body),
      multi_(NewMulti(), &curl_multi_cleanup),
      easy_(curl_easy_init(), &curl_easy_cleanup) {
  Set(CURLOPT_URL, config.url.c_str());
  // Both are set even when empty, so that the environment's proxy variables count for nothing.
  Set(CURLOPT_PROXY, config.proxy.c_str());
  Set(CURLOPT_NOPROXY, "");
  Set(CURLOPT_NOSIGNAL, 1L);
  Set(CURLOPT_USERAGENT, "sluice");
  Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  Set(CURLOPT_MAXAGE_CONN, kLongestIdleSeconds);
  Set(CURLOPT_TCP_KEEPALIVE, 1L);
  Set(CURLOPT_ERRORBUFFER, error_.data());
  Set(CURLOPT_WRITEFUNCTION, &OnBody);
  Set(CURLOPT_WRITEDATA, this);
  Set(CURLOPT_PREREQFUNCTION, &OnRequest);
  Set(CURLOPT_PREREQDATA, this);
  SetPem(CURLOPT_CAINFO_BLOB, config.tls.ca);
  SetPem(CURLOPT_SSLCERT_BLOB, config.tls.cert);
  SetPem(CURLOPT_SSLKEY_BLOB, config.tls.key);
  if (!config.tls.ca.empty()) Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
}

void HttpClient::SetPem(CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  if (!pem.empty()) Set(option, &blob);
}

size_t HttpClient::OnBody(char* bytes, size_t size, size_t count, void* client) {
  HttpClient& self = *static_cast<HttpClient*>(client);
  std::string& body = self.response_.body;
  if (body.empty()) {
    curl_off_t announced = 0;
    curl_easy_getinfo(self.easy_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    body.reserve(std::min<size_t>(std::max<curl_off_t>(0, announced), self.max_body_));
  }
  self.response_.body_too_long = body.size() + size * count > self.max_body_;
  if (self.response_.body_too_long) return 0;
  body.append(bytes, size * count);
  return size * count;
}

// When a kept connection closes with no response, libcurl would send the request again, and the
// service may have acted on the first.
int HttpClient::OnRequest(void* client, char*, char*, int, int) {
  return ++static_cast<HttpClient*>(client)->requests_ == 1 ? CURL_PREREQFUNC_OK
                                                            : CURL_PREREQFUNC_ABORT;
}

CURLcode HttpClient::Perform(const std::stop_token& stop) {
  if (curl_multi_add_handle(multi_.get(), easy_.get()) != CURLM_OK) return CURLE_FAILED_INIT;
  const absl::Cleanup remove = [this] { curl_multi_remove_handle(multi_.get(), easy_.get()); };
  const std::stop_callback on_stop(stop, [this] { curl_multi_wakeup(multi_.get()); });
  int count = 0;
  while (!stop.stop_requested() && curl_multi_perform(multi_.get(), &count) == CURLM_OK) {
    if (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) return done->data.result;
    curl_multi_poll(multi_.get(), nullptr, 0, kLongestPollMs, nullptr);
  }
  return CURLE_ABORTED_BY_CALLBACK;
}

absl::StatusOr<HttpClient::Response> HttpClient::Post(absl::string_view body,
                                                      const std::vector<std::string>& headers,
                                                      const std::stop_token& stop) {
  curl_slist* list = nullptr;
  const absl::Cleanup free_list = [&] { curl_slist_free_all(list); };
  for (const std::string& line : headers) list = curl_slist_append(list, line.c_str());
  Set(CURLOPT_HTTPHEADER, list);
  Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  Set(CURLOPT_POSTFIELDS, body.data());
  response_ = {};
  requests_ = 0;
  error_.front() = '\0';

  const CURLcode code = Perform(stop);
  if (requests_ > 1) return absl::UnknownError("the connection closed before any response");
  if (code != CURLE_OK && !response_.body_too_long) {
    return absl::UnknownError(error_.front() != '\0' ? error_.data() : curl_easy_strerror(code));
  }
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &response_.status);
  curl_off_t wait = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &wait);
  if (wait > 0) {
    response_.retry_after = std::chrono::seconds(std::min(wait, kLongestRetryAfterSeconds));
  }
  return std::move(response_);
}

Headers HttpClient::HeadersWithPrefix(absl::string_view prefix) const {
  Headers headers;
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, header)) != nullptr) {
    if (absl::StartsWithIgnoreCase(header->name, prefix)) {
      headers.emplace_back(header->name + prefix.size(), header->value);
    }
  }
  return headers;
}

}  // namespace sluice

#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/job/job.h"

namespace sluice {

// Posts to one URL over a connection that it keeps. One thread uses it at a time.
class HttpClient {
 public:
  struct Response {
    int64_t status = 0;
    std::string body;
    bool body_too_long = false;
    std::optional<Duration> retry_after;
  };

  // `config` must outlive the client.
  HttpClient(const HttpConfig& config, size_t max_body);

  // Each of `headers` is a whole line. An error means that no whole response came. The request is
  // never sent twice.
  absl::StatusOr<Response> Post(absl::string_view body, const std::vector<std::string>& headers,
                                const std::stop_token& stop);
  // False if the last Post got no connection.
  bool began_request() const { return requests_ > 0; }
  // Of the last response.
  Headers HeadersWithPrefix(absl::string_view prefix) const;

 private:
  static size_t OnBody(char* bytes, size_t size, size_t count, void* client);
  static int OnRequest(void* client, char*, char*, int, int);
  void Set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }
  void SetPem(CURLoption option, const std::string& pem);
  CURLcode Perform(const std::stop_token& stop);

  const size_t max_body_;
  // The multi interface, because only its wait can be ended from another thread.
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  Response response_;
  int requests_ = 0;
};

}  // namespace sluice

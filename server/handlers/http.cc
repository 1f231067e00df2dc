#include "server/handlers/http.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pools/mutex.h"
#include "server/handlers/http_client.h"

namespace sluice {
namespace {

constexpr absl::string_view kHeaderPrefix = "Sluice-Header-";
constexpr size_t kBodyBytesInAnError = 800;

// So that no caller's text can end its header line.
std::string PercentEncoded(absl::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    if (byte > ' ' && byte < 0x7f && byte != '%') {
      encoded += static_cast<char>(byte);
    } else {
      absl::StrAppend(&encoded, "%",
                      absl::AsciiStrToUpper(absl::StrCat(absl::Hex(byte, absl::kZeroPad2))));
    }
  }
  return encoded;
}

std::string PercentDecoded(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, text.c_str(), 0, &size), &curl_free);
  return {decoded.get(), static_cast<size_t>(size)};
}

// libcurl takes "Name:" to mean that the header is left out.
std::string Line(absl::string_view name, absl::string_view value) {
  return value.empty() ? absl::StrCat(name, ";") : absl::StrCat(name, ": ", value);
}

bool IsWorthRetrying(int64_t status) { return status == 408 || status == 429 || status >= 500; }

class Http final : public SingleJobHandler {
 public:
  Http(HttpConfig config, int64_t max_result)
      : config_(std::move(config)), max_result_(max_result) {
    bool has_type = false;
    for (const auto& [name, value] : config_.headers) {
      fixed_headers_.push_back(Line(name, value));
      has_type = has_type || absl::EqualsIgnoreCase(name, "Content-Type");
    }
    if (!has_type) fixed_headers_.emplace_back("Content-Type: application/octet-stream");
    fixed_headers_.emplace_back("Expect:");  // It would cost a large payload a round trip.
  }

  void Follow(const PoolOptions& pool) override {
    std::vector<std::unique_ptr<HttpClient>> surplus;
    MutexLock lock(mutex_);
    for (; std::ssize(idle_) > pool.concurrency(); idle_.pop_back()) {
      surplus.push_back(std::move(idle_.back()));
    }
  }

 private:
  void RunOne(Job& job) override {
    std::unique_ptr<HttpClient> client = TakeClient();
    auto response = client->Post(job.payload, HeadersFor(job), job.stop_token());
    if (response.ok()) {
      Complete(job, *response, *client);
    } else {
      job.Fail(
          absl::StrCat("the request to ", config_.host, " failed: ", response.status().message()));
      if (!client->began_request()) job.error->blame = Error::Blame::kNotBegun;
    }
    MutexLock lock(mutex_);
    idle_.push_back(std::move(client));
  }

  std::unique_ptr<HttpClient> TakeClient() {
    std::unique_ptr<HttpClient> client;
    if (MutexLock lock(mutex_); !idle_.empty()) {
      client = std::move(idle_.back());
      idle_.pop_back();
    }
    if (client == nullptr) client = std::make_unique<HttpClient>(config_, max_result_);
    return client;
  }

  std::vector<std::string> HeadersFor(const Job& job) const {
    std::vector<std::string> lines = fixed_headers_;
    lines.push_back(Line("Sluice-Job-Id", job.id()));
    lines.push_back(Line("Sluice-Category", PercentEncoded(job.category)));
    lines.push_back(Line("Sluice-Attempt", absl::StrCat(job.attempt)));
    for (const auto& header : job.headers) {
      const bool traces =
          std::any_of(kTraceHeaders.begin(), kTraceHeaders.end(),
                      [&](const char* name) { return absl::EqualsIgnoreCase(name, header.first); });
      lines.push_back(Line(absl::StrCat(traces ? "" : kHeaderPrefix, header.first),
                           PercentEncoded(header.second)));
    }
    return lines;
  }

  void Complete(Job& job, HttpClient::Response& response, const HttpClient& client) const {
    if (response.status / 100 != 2) {
      const char* note = response.status / 100 == 3 ? ", and redirects are not followed" : "";
      job.Fail(absl::StrCat(config_.host, " answered with status ", response.status, note),
               response.body.substr(0, kBodyBytesInAnError),
               /*final=*/!IsWorthRetrying(response.status));
      if (!job.error->final) job.error->retry_after = response.retry_after;
    } else if (response.body_too_long) {
      job.Fail(absl::StrCat(config_.host, " sent a result over the limit of ", max_result_,
                            " bytes; raise the category's max_payload"),
               "", /*final=*/true);
    } else {
      for (const auto& [name, value] : client.HeadersWithPrefix(kHeaderPrefix)) {
        job.response_headers.emplace_back(absl::AsciiStrToLower(name), PercentDecoded(value));
      }
      job.Succeed(std::move(response.body));
    }
  }

  const HttpConfig config_;
  const size_t max_result_;
  std::vector<std::string> fixed_headers_;

  Mutex mutex_;
  std::vector<std::unique_ptr<HttpClient>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Handler> MakeHttp(HttpConfig config, int64_t max_result) {
  return std::make_unique<Http>(std::move(config), max_result);
}

}  // namespace sluice

#include "server/http/site.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr char kContentPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
    "'script'";

std::optional<Page> ConsoleFile(const std::string& path) {
  static const auto* const files = new std::map<absl::string_view, absl::string_view>{
#include "console.inc"
  };
  const auto file = files->find(path == "/" ? "index.html" : absl::StripPrefix(path, "/"));
  if (file == files->end()) return std::nullopt;
  const char* type = "text/html; charset=utf-8";
  if (absl::EndsWith(path, ".js")) type = "text/javascript; charset=utf-8";
  if (absl::EndsWith(path, ".css")) type = "text/css; charset=utf-8";
  if (absl::EndsWith(path, ".svg")) type = "image/svg+xml";
  return Page{200,
              std::string(file->second),
              type,
              {{"Content-Security-Policy", kContentPolicy}, {"Cache-Control", "no-cache"}}};
}

// A site can point its own name at this address, and its pages then count as ours. No certificate
// of ours has that name, and an IP address is no name.
absl::Status CheckHost(const HttpRequest& request, const Config& config) {
  std::string host = absl::AsciiStrToLower(request.Header("host").value_or("localhost"));
  if (const size_t colon = host.rfind(':'); colon != std::string::npos && host.back() != ']')
    host.resize(colon);
  const absl::StatusOr<Address> address = Address::Parse(host + ":1");
  if (request.is_encrypted || (address.ok() && !address->is_unix()) ||
      absl::c_linear_search(config.http_hosts, host)) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "the Host ", Quote(host),
      " could be another site's; use an IP address or localhost, or list it in http_hosts"));
}

// The scheme is not compared, since a proxy may have ended the TLS.
absl::Status CheckOrigin(const HttpRequest& request) {
  const std::optional<absl::string_view> origin = request.Header("origin");
  const absl::string_view host = request.Header("host").value_or("");
  if (!origin || origin == absl::StrCat("http://", host) ||
      origin == absl::StrCat("https://", host))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the Origin ", Quote(*origin), " is another site"));
}

// The rule of Config::CheckExposure, for this port.
absl::Status CheckExposure(const HttpRequest& request, const Config& config) {
  const auto closed = [](const char* remedy) {
    return absl::PermissionDeniedError(
        absl::StrCat("this port serves only /metrics and the probes; for more, ", remedy));
  };
  const bool is_local = config.http.is_local();
  if (!is_local && !config.auth)
    return closed(
        "the configuration needs an 'auth' section, and 'tls' or 'allow_plaintext: true'");
  if (request.is_encrypted) return absl::OkStatus();
  if (config.tls) {
    const bool needs_certificate =
        !config.tls->client_ca.empty() && config.tls->require_client_cert;
    return is_local && !needs_certificate ? absl::OkStatus() : closed("use https://");
  }
  return is_local || config.allow_plaintext
             ? absl::OkStatus()
             : closed("the configuration needs 'tls' or 'allow_plaintext: true'");
}

// Scrapers and probes reach an open port by all sorts of names. A page can make its browser change
// these two headers, but not drop the second.
bool MayBeABrowser(const HttpRequest& request, const Config& config) {
  return config.http.is_local() || request.Header("accept-language") ||
         absl::StartsWith(request.Header("user-agent").value_or(""), "Mozilla");
}

}  // namespace

HttpAnswer Site::Answer(HttpRequest request) const {
  const std::shared_ptr<const Config> config = control_.live()->config;
  const auto public_page = public_pages_.find(request.path);
  const bool is_public = public_page != public_pages_.end();
  absl::Status allowed = is_public ? absl::OkStatus() : CheckExposure(request, *config);
  allowed.Update(CheckOrigin(request));
  if (!is_public || MayBeABrowser(request, *config)) allowed.Update(CheckHost(request, *config));
  const bool is_read = request.method == "GET" || request.method == "HEAD";
  if (!allowed.ok())
    return is_read ? Page{403, absl::StrCat(allowed.message(), "\n")}
                   : ErrorPage(Error::From(allowed));

  if (const Method* method = calls_.Find(request.path))
    return calls_.Answer(*method, std::move(request));
  std::optional<Page> file = ConsoleFile(request.path);
  if (!is_public && !file) {
    if (is_read) return Page{404, "not found; try /, /healthz, /metrics, /readyz\n"};
    return ErrorPage(Error::From(absl::UnimplementedError(
                         Quote(request.path) +
                         " is no method; a path is such as /sluice.v1.AdminService/ListPools")),
                     404);
  }
  if (!is_read)
    return Page{.status = 405,
                .body = "only GET and HEAD are allowed\n",
                .headers = {{"Allow", "GET, HEAD"}}};
  return file ? *std::move(file) : public_page->second();
}

}  // namespace sluice

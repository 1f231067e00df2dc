#include "server/config/access.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/config/certificates.h"

namespace sluice {
namespace {

constexpr int kHighestCount = 1'000'000;
constexpr int64_t kLeastRequestMemory = int64_t{16} << 20;

std::set<Role> ReadRoles(Reader& reader, const Node& list) {
  std::set<Role> roles;
  for (const Node& item : reader.Items(list, "[submit, read]")) {
    if (const auto role = reader.Choice<Role>(item, kRoleNames)) roles.insert(*role);
  }
  return roles;
}

// The error never repeats the text, which may be a token.
absl::StatusOr<Digest> ParseDigest(absl::string_view text) {
  if (absl::StartsWith(text, kTokenPrefix)) {
    return absl::InvalidArgumentError(
        "this is the token itself; give its SHA-256, as 'sluice token new' prints it");
  }
  Digest digest{};
  if (text.size() != 2 * digest.size() ||
      !std::all_of(text.begin(), text.end(), absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(
        "expected 64 hexadecimal digits, as 'sluice token new' prints");
  }
  const std::string bytes = absl::HexStringToBytes(text);
  std::copy(bytes.begin(), bytes.end(), digest.begin());
  return digest;
}

// Reads the callers, and sees that no token or certificate names two.
class CallerReader {
 public:
  CallerReader(Reader& reader, const Config& config) : reader_(reader), config_(config) {}

  CallerConfig Read(const Node& entry) {
    reader_.CheckName(entry, entry.key);
    if (entry.key == kAnonymous || entry.key == kScheduleCaller || entry.key == kServerCaller ||
        entry.key == kSignalCaller) {
      reader_.Report(entry, "sluice uses this name itself; choose another");
    }
    CallerConfig read{.caller = {entry.key}};
    const size_t problems_before = reader_.problem_count();
    reader_.Fields(
        entry, {
                   {"roles", [&](auto& node) { read.caller.roles = ReadRoles(reader_, node); }},
                   {"categories",
                    [&](auto& node) { ReadCategories(node, read.caller.categories.emplace()); }},
                   {"token_sha256", [&](auto& node) { ReadTokens(node, read.tokens); }},
                   {"certificate", [&](auto& node) { ReadCertificate(node, read.certificate); }},
               });
    if (reader_.problem_count() > problems_before) return read;
    if (read.tokens.empty() && read.certificate.empty()) {
      reader_.Report(entry, "a caller needs token_sha256 or certificate");
    }
    if (read.caller.roles.empty()) {
      reader_.Report(entry, "roles is missing; choose from submit, read and admin");
    }
    return read;
  }

 private:
  void ReadCategories(const Node& list, std::vector<std::string>& categories) {
    for (const Node& item : reader_.Items(list, "[compress, order.*]")) {
      const std::string name = reader_.Text(item).value_or("*");
      if (name.find('*') < name.size() - 1) {
        reader_.Report(item, "* may stand only at the end of a category's name");
      }
      categories.push_back(name);
    }
  }

  void ReadTokens(const Node& node, std::vector<Digest>& tokens) {
    for (const Node& item : node.kind == Node::Kind::kList ? node.children : std::vector{node}) {
      const std::optional<Digest> digest = reader_.Parsed(item, &ParseDigest);
      if (!digest) continue;
      if (!tokens_.insert(*digest).second) reader_.Report(item, "this token is listed twice");
      tokens.push_back(*digest);
    }
  }

  void ReadCertificate(const Node& node, std::string& name) {
    Assign(name, reader_.Text(node));
    if (!certificates_.insert(name).second) reader_.Report(node, "another caller has this name");
    if (!config_.tls || config_.tls->client_ca.empty()) {
      reader_.Report(node, "this needs client_ca in the 'tls' section");
    }
  }

  Reader& reader_;
  const Config& config_;
  std::set<Digest> tokens_;
  std::set<std::string> certificates_;
};

}  // namespace

void ReadTls(Reader& reader, const Node& section, Config& config) {
  TlsConfig& tls = config.tls.emplace();
  const auto read_requirement = [&](const Node& node) {
    Assign(tls.require_client_cert, reader.Flag(node));
    if (tls.client_ca.empty()) reader.Report(node, "this needs client_ca");
  };
  reader.Fields(section,
                {
                    {"cert", [&](auto& node) { Assign(tls.cert, reader.Path(node)); }},
                    {"key", [&](auto& node) { Assign(tls.key, reader.Path(node)); }},
                    {"client_ca", [&](auto& node) { Assign(tls.client_ca, reader.Path(node)); }},
                    {"require_client_cert", read_requirement},
                });
  if (tls.cert.empty() || tls.key.empty()) {
    return reader.Report(section, "it needs cert and key, each the path of a PEM file");
  }
  const absl::StatusOr<Certificates> files = ReadCertificates(tls);
  reader.Check(section, files.ok() ? CheckCertificates(tls, *files).status() : files.status());
}

void ReadAuth(Reader& reader, const Node& section, Config& config) {
  AuthConfig& auth = config.auth.emplace();
  if (section.kind == Node::Kind::kNull) {
    reader.Report(section, "it is empty, so nobody could call; add 'anonymous' or 'callers'");
  }
  const auto read_callers = [&](const Node& node) {
    const std::span<const Node> entries = reader.Entries(node);
    if (!reader.CheckCount(node, entries.size(), kMaxCallers)) return;
    CallerReader callers(reader, config);
    for (const Node& entry : entries) auth.callers.push_back(callers.Read(entry));
  };
  reader.Fields(section,
                {
                    {"anonymous", [&](auto& node) { auth.anonymous = ReadRoles(reader, node); }},
                    {"callers", read_callers},
                });
}

void ReadLimits(Reader& reader, const Node& section, ClientLimits& limits) {
  const auto read_memory = [&](const Node& node) {
    Assign(limits.request_memory, reader.Bytes(node));
    if (limits.request_memory < kLeastRequestMemory) {
      reader.Report(node, "it must be " + FormatBytes(kLeastRequestMemory) + " or more");
    }
  };
  const auto read_idle_timeout = [&](const Node& node) {
    Assign(limits.idle_timeout, reader.Time(node));
    if (limits.idle_timeout < std::chrono::seconds(1) ||
        limits.idle_timeout > std::chrono::hours(24)) {
      reader.Report(node, "it must be between 1s and 24h");
    }
  };
  reader.Fields(
      section,
      {
          {"connections",
           [&](auto& node) { Assign(limits.connections, reader.Integer(node, 1, kHighestCount)); }},
          {"streams",
           [&](auto& node) { Assign(limits.streams, reader.Integer(node, 1, kHighestCount)); }},
          {"request_memory", read_memory},
          {"idle_timeout", read_idle_timeout},
      });
}

}  // namespace sluice

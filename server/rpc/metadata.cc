#include "server/rpc/metadata.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/api/gate.h"
#include "server/base/text.h"
#include "server/job/token.h"

namespace sluice {
namespace {

// The status carries the details.
constexpr auto kHopByHop = std::to_array<absl::string_view>(
    {"user-agent", "host", "te", "content-type", "content-length", "grpc-timeout", "grpc-encoding",
     "grpc-accept-encoding", "grpc-internal-encoding-request", "grpc-status", "grpc-message",
     "grpc-status-details-bin"});

absl::string_view View(const grpc::string_ref& text) { return {text.data(), text.size()}; }

bool CanBeSent(absl::string_view name, absl::string_view value) {
  return IsName(name, "-_.") && std::none_of(name.begin(), name.end(), absl::ascii_isupper) &&
         (absl::EndsWith(name, "-bin") ||
          std::all_of(value.begin(), value.end(), absl::ascii_isprint));
}

}  // namespace

std::optional<absl::string_view> OwnAuthorization(const MetadataMap& metadata) {
  for (auto [entry, end] = metadata.equal_range("authorization"); entry != end; ++entry) {
    if (OwnToken(View(entry->second))) return View(entry->second);
  }
  return std::nullopt;
}

absl::Status CheckMetadata(const MetadataMap& metadata) {
  for (const auto& [name, value] : metadata) {
    if (CanBeSent(View(name), View(value)) || name == "user-agent") continue;
    return absl::InvalidArgumentError(
        "the metadata " + Quote(View(name)) +
        " cannot be forwarded; it must be printable ASCII, or have a name that ends with -bin");
  }
  return absl::OkStatus();
}

void ForwardMetadata(const MetadataMap& metadata,
                     absl::FunctionRef<void(const std::string&, const std::string&)> add) {
  for (const auto& entry : metadata) {
    const absl::string_view name = View(entry.first);
    const absl::string_view value = View(entry.second);
    if (std::find(kHopByHop.begin(), kHopByHop.end(), name) != kHopByHop.end() ||
        !CanBeSent(name, value)) {
      continue;
    }
    // Wider than OwnToken: a proxy may have joined two values, or a client mistyped the scheme.
    if (name == "authorization" && absl::StrContains(value, kTokenPrefix)) continue;
    add(std::string(name), std::string(value));
  }
}

}  // namespace sluice

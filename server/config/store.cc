#include "server/config/store.h"

#include <libpq-fe.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/base/text.h"

namespace sluice {

absl::Status CheckStoreUrl(const std::string& url) {
  if (!absl::StartsWith(url, "postgresql://") && !absl::StartsWith(url, "postgres://")) {
    return absl::InvalidArgumentError("expected a URL such as postgresql://user@host/database");
  }
  char* complaint = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), &complaint), &PQconninfoFree);
  const std::unique_ptr<char, decltype(&PQfreemem)> freed(complaint, &PQfreemem);
  const size_t at = url.rfind('@');
  const bool has_password = (at != std::string::npos && url.find(':', url.find("//")) < at) ||
                            absl::StrContains(url, "pass");
  if (complaint != nullptr && !has_password) {
    return absl::InvalidArgumentError(CleanText(absl::StripAsciiWhitespace(complaint)));
  }
  bool sound = options != nullptr && !absl::StrContains(url, '\0');
  // A password with a bare @ or / spills into these, which libpq's errors show.
  for (const PQconninfoOption* option = options.get(); sound && option->keyword != nullptr;
       ++option) {
    const absl::string_view key = option->keyword;
    const absl::string_view value = absl::NullSafeStringView(option->val);
    if (key == "host" || key == "dbname") sound = !absl::StrContains(value, '@');
    if (key == "port") sound = value.find_first_not_of("0123456789,") == absl::string_view::npos;
  }
  if (sound) return absl::OkStatus();
  if (!has_password)
    return absl::InvalidArgumentError("the URL has a malformed host, port or database");
  return absl::InvalidArgumentError(
      "the URL has a malformed part or an unknown parameter; in a password write @ / % and a space "
      "as "
      "%40 %2F %25 %20, or give it in PGPASSWORD");
}

void ReadStore(Reader& reader, const Node& node, Config& config) {
  const std::optional<std::string> text = reader.Text(node);
  if (!text) return;
  if (*text == "sqlite" || *text == "none") {
    config.store = *text == "none" ? StoreKind::kNone : StoreKind::kSqlite;
  } else if (IsName(*text, "")) {
    reader.Report(
        node,
        Quote(*text) + " is not sqlite, none, or a URL such as postgresql://user@host/database");
  } else {
    reader.Check(node, CheckStoreUrl(*text));
    config.store = StoreKind::kPostgres;
    config.store_url = *text;
  }
}

void ReadLease(Reader& reader, const Node& node, Config& config) {
  Assign(config.lease, reader.Time(node));
  if (config.lease < std::chrono::seconds(1) || config.lease > std::chrono::hours(1)) {
    reader.Report(node, "it must be between 1s and 1h");
  }
}

}  // namespace sluice

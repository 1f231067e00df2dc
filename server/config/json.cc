#include "server/config/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/text.h"

namespace sluice {

std::string Json(const google::protobuf::Message& message, bool indented) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = indented;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json, options).ok() ? json : "";
}

static const char* HintFor(absl::string_view cause) {
  if (absl::StrContains(cause, "payload")) return "; bytes are written in base64";
  if (absl::StrContains(cause, "Duration")) return "; a duration is in seconds, such as \"0.1s\"";
  if (absl::StrContains(cause, "Priority") || absl::StrContains(cause, "JobState")) {
    return "; an enum is written in full, such as PRIORITY_HIGH or JOB_STATE_FAILED";
  }
  return "";
}

absl::StatusOr<std::string> WireFromJson(const google::protobuf::Descriptor& type,
                                         const std::string& json) {
  constexpr size_t kLongestCause = 300;
  static auto* const resolver = google::protobuf::util::NewTypeResolverForDescriptorPool(
      "type.googleapis.com", google::protobuf::DescriptorPool::generated_pool());
  std::string wire;
  const auto status = google::protobuf::util::JsonToBinaryString(
      resolver, absl::StrCat("type.googleapis.com/", type.full_name()), json, &wire);
  if (status.ok()) return wire;
  const std::string cause(status.message());
  return absl::InvalidArgumentError(
      absl::StrCat("the JSON is not a valid ", type.name(), ": ",
                   CleanText(absl::StripPrefix(cause, ": "), kLongestCause), HintFor(cause)));
}

}  // namespace sluice

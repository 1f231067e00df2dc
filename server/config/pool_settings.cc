#include "server/config/pool_settings.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {
namespace {

using google::protobuf::FieldDescriptor;

constexpr int kDefaultScalingMax = 128;
constexpr int kDefaultConsumerCore = 4;
constexpr int kDefaultConsumerMax = 64;

void ReadField(Reader& reader, const Node& node, const FieldDescriptor* field,
               v1::PoolSettings& settings) {
  const auto* reflection = v1::PoolSettings::GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      if (auto count = reader.Count(node)) reflection->SetInt32(&settings, field, *count);
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      if (auto bytes = reader.Bytes(node)) reflection->SetInt64(&settings, field, *bytes);
      break;
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (auto time = reader.Time(node)) {
        google::protobuf::Duration message;
        ToProto(*time, &message);
        reflection->MutableMessage(&settings, field)->CopyFrom(message);
      }
      break;
    default:
      if (auto text = reader.Text(node)) reflection->SetString(&settings, field, *text);
  }
}

absl::StatusOr<PoolType> TypeOf(const v1::PoolSettings& settings) {
  const auto* name = absl::c_find(kPoolTypeNames, settings.type());
  if (name != kPoolTypeNames.end()) return static_cast<PoolType>(name - kPoolTypeNames.begin());
  return absl::InvalidArgumentError(
      absl::StrCat(settings.has_type() ? "the type " + Quote(settings.type()) + " is unknown"
                                       : "type is missing",
                   "; ", Suggest(settings.type(), {kPoolTypeNames.begin(), kPoolTypeNames.end()})));
}

std::vector<absl::string_view> FieldsOf(PoolType type) {
  std::vector<absl::string_view> fields;
  switch (type) {
    case PoolType::kDirect:
      return {};
    case PoolType::kFixed:
      fields = {"size"};
      break;
    case PoolType::kScaling:
      fields = {"core", "max", "keep_alive"};
      break;
    case PoolType::kConsumer:
      fields = {"core", "max"};
      break;
  }
  fields.insert(fields.end(), {"queue_size", "queue_bytes"});
  return fields;
}

absl::Status CheckFields(const v1::PoolSettings& settings, PoolType type) {
  const std::vector<absl::string_view> allowed = FieldsOf(type);
  std::vector<const FieldDescriptor*> present;
  v1::PoolSettings::GetReflection()->ListFields(settings, &present);
  for (const FieldDescriptor* field : present) {
    if (field->name() == "type" || absl::c_linear_search(allowed, field->name())) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("a ", settings.type(), " pool has no '", field->name(), "'; it takes ",
                     allowed.empty() ? "no settings" : absl::StrJoin(allowed, ", ")));
  }
  return absl::OkStatus();
}

PoolOptions ShapeOf(const v1::PoolSettings& settings, PoolType type, int processors) {
  const auto max_or = [&](int usual) {
    return settings.has_max() ? settings.max() : std::max(usual, settings.core());
  };
  switch (type) {
    case PoolType::kFixed:
      return PoolOptions::Fixed(settings.has_size() ? settings.size() : processors);
    case PoolType::kScaling:
      return PoolOptions::Scaling(settings.core(), max_or(kDefaultScalingMax));
    case PoolType::kConsumer: {
      const int max = max_or(kDefaultConsumerMax);
      return PoolOptions::Consumer(
          settings.has_core() ? settings.core() : std::min(kDefaultConsumerCore, max), max);
    }
    case PoolType::kDirect:
      break;
  }
  return PoolOptions::Direct();
}

}  // namespace

void ReadPoolSettings(Reader& reader, const Node& map, v1::PoolSettings& settings) {
  std::vector<Reader::Field> fields;
  const auto* descriptor = v1::PoolSettings::descriptor();
  for (int i = 0; i < descriptor->field_count(); ++i) {
    const FieldDescriptor* field = descriptor->field(i);
    fields.push_back({field->name(),
                      [&, field](const Node& node) { ReadField(reader, node, field, settings); }});
  }
  reader.Fields(map, fields);
}

absl::StatusOr<PoolOptions> ResolvePool(const v1::PoolSettings& settings, int processors) {
  SLUICE_ASSIGN_OR_RETURN(type, TypeOf(settings));
  SLUICE_RETURN_IF_ERROR(CheckFields(settings, type));
  PoolOptions options = ShapeOf(settings, type, processors);
  if (settings.has_keep_alive()) options.keep_alive = FromProto(settings.keep_alive());
  if (settings.has_queue_size()) options.queue_size = settings.queue_size();
  if (settings.has_queue_bytes()) options.queue_bytes = settings.queue_bytes();
  SLUICE_RETURN_IF_ERROR(options.Validate());
  return options;
}

}  // namespace sluice

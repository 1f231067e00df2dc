#include "server/config/pool_settings.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/config/config.h"

namespace sluice {
namespace {

using google::protobuf::FieldDescriptor;

constexpr int64_t kDefaultMinQueueSize = 1;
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
    case FieldDescriptor::CPPTYPE_BOOL:
      if (auto flag = reader.Flag(node)) reflection->SetBool(&settings, field, *flag);
      break;
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (auto time = node.text == "none" ? kForever : reader.Time(node)) {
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
      fields = {"size", "queue_size"};
      break;
    case PoolType::kFixedAutoQueueSize:
      fields = {"size", "min_queue_size", "max_queue_size", "target_response_time"};
      break;
    case PoolType::kScaling:
      fields = {"core", "max", "keep_alive", "queue_size"};
      break;
    case PoolType::kConsumer:
      fields = {"core", "max", "queue_size"};
      break;
  }
  fields.insert(fields.end(),
                {"queue_bytes", "max_queue_wait", "fair", "refuse_late", "nice", "paused"});
  return fields;
}

std::vector<const FieldDescriptor*> FieldsIn(const v1::PoolSettings& settings) {
  std::vector<const FieldDescriptor*> present;
  v1::PoolSettings::GetReflection()->ListFields(settings, &present);
  return present;
}

absl::Status CheckFields(const v1::PoolSettings& settings, PoolType type) {
  const std::vector<absl::string_view> allowed = FieldsOf(type);
  for (const FieldDescriptor* field : FieldsIn(settings)) {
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
    case PoolType::kFixedAutoQueueSize: {
      PoolOptions options = ShapeOf(settings, PoolType::kFixed, processors);
      options.type = type;
      options.queue_size = settings.has_max_queue_size()
                               ? settings.max_queue_size()
                               : std::max<int64_t>(options.queue_size, settings.min_queue_size());
      options.min_queue_size = settings.has_min_queue_size()
                                   ? settings.min_queue_size()
                                   : std::min(kDefaultMinQueueSize, options.queue_size);
      return options;
    }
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

const std::vector<std::string>& PoolFieldNames() {
  static const auto* const names = [] {
    auto* all = new std::vector<std::string>;
    const auto* descriptor = v1::PoolSettings::descriptor();
    for (int i = 0; i < descriptor->field_count(); ++i) {
      all->emplace_back(descriptor->field(i)->name());
    }
    return all;
  }();
  return *names;
}

std::string GetPoolField(const v1::PoolSettings& settings, const std::string& name) {
  const auto* reflection = v1::PoolSettings::GetReflection();
  const FieldDescriptor* field = v1::PoolSettings::descriptor()->FindFieldByName(name);
  if (field == nullptr || !reflection->HasField(settings, field)) return "";
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return std::to_string(reflection->GetInt32(settings, field));
    case FieldDescriptor::CPPTYPE_INT64: {
      const int64_t bytes = reflection->GetInt64(settings, field);
      const bool exact = ParseBytes(FormatBytes(bytes)).value_or(-1) == bytes;
      return exact ? FormatBytes(bytes) : std::to_string(bytes);
    }
    case FieldDescriptor::CPPTYPE_BOOL:
      return reflection->GetBool(settings, field) ? "true" : "";
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return FormatDuration(FromProto(
          static_cast<const google::protobuf::Duration&>(reflection->GetMessage(settings, field))));
    default:
      return reflection->GetString(settings, field);
  }
}

absl::Status SetPoolField(v1::PoolSettings& settings, const std::string& name,
                          const std::string& text) {
  const FieldDescriptor* field = v1::PoolSettings::descriptor()->FindFieldByName(name);
  if (field == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("a pool has no setting ", Quote(name), "; ",
                     Suggest(name, {PoolFieldNames().begin(), PoolFieldNames().end()})));
  }
  v1::PoolSettings::GetReflection()->ClearField(&settings, field);
  if (text.empty()) return absl::OkStatus();
  std::vector<Problem> problems;
  Reader reader(problems, {}, 1);
  ReadField(reader, {.kind = Node::Kind::kScalar, .key = name, .text = text}, field, settings);
  return problems.empty() ? absl::OkStatus() : absl::InvalidArgumentError(problems[0].message);
}

void OverridePool(const v1::PoolSettings& change, v1::PoolSettings& settings) {
  const auto* reflection = v1::PoolSettings::GetReflection();
  if (const absl::StatusOr<PoolType> type = TypeOf(change); type.ok()) {
    const std::vector<absl::string_view> kept = FieldsOf(*type);
    for (const FieldDescriptor* field : FieldsIn(settings)) {
      if (!absl::c_linear_search(kept, field->name())) reflection->ClearField(&settings, field);
    }
  }
  // Or the seconds of one duration would merge with the nanoseconds of another.
  for (const FieldDescriptor* field : FieldsIn(change)) reflection->ClearField(&settings, field);
  settings.MergeFrom(change);
}

absl::StatusOr<PoolOptions> ResolvePool(const v1::PoolSettings& settings, int processors) {
  SLUICE_ASSIGN_OR_RETURN(type, TypeOf(settings));
  SLUICE_RETURN_IF_ERROR(CheckFields(settings, type));
  PoolOptions options = ShapeOf(settings, type, processors);
  if (settings.has_keep_alive()) options.keep_alive = FromProto(settings.keep_alive());
  if (settings.has_queue_size()) options.queue_size = settings.queue_size();
  if (settings.has_queue_bytes()) {
    options.queue_bytes = settings.queue_bytes();
  } else if (type != PoolType::kDirect) {
    options.queue_bytes = ShareOfMemory(options.queue_bytes, 16);
  }
  if (settings.has_target_response_time()) {
    options.target_response_time = FromProto(settings.target_response_time());
  }
  if (settings.has_max_queue_wait()) options.max_queue_wait = FromProto(settings.max_queue_wait());
  options.fair = settings.fair();
  options.refuse_late = settings.refuse_late();
  options.paused = settings.paused();
  options.nice = settings.nice();
  SLUICE_RETURN_IF_ERROR(options.Validate());
  return options;
}

std::vector<v1::PoolField> DescribeFields(const v1::PoolSettings& given,
                                          const PoolOptions& options) {
  v1::PoolSettings all;
  all.set_size(options.core);
  all.set_core(options.core);
  all.set_max(options.max);
  all.set_queue_size(static_cast<int>(options.queue_size));
  all.set_max_queue_size(static_cast<int>(options.queue_size));
  all.set_min_queue_size(static_cast<int>(options.min_queue_size));
  all.set_queue_bytes(options.queue_bytes);
  all.set_nice(options.nice);
  ToProto(options.keep_alive, all.mutable_keep_alive());
  ToProto(options.target_response_time, all.mutable_target_response_time());
  ToProto(options.max_queue_wait, all.mutable_max_queue_wait());
  all.MergeFrom(given);
  std::vector<v1::PoolField> fields;
  for (const absl::string_view name : FieldsOf(options.type)) {
    v1::PoolField& field = fields.emplace_back();
    field.set_name(std::string(name));
    field.set_given(GetPoolField(given, field.name()));
    field.set_in_force(GetPoolField(all, field.name()));
    field.set_is_flag(v1::PoolSettings::descriptor()->FindFieldByName(field.name())->cpp_type() ==
                      FieldDescriptor::CPPTYPE_BOOL);
  }
  return fields;
}

}  // namespace sluice

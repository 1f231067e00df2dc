#include "server/config/pools.h"

#include "absl/strings/strip.h"
#include "server/base/text.h"
#include "server/config/pool_settings.h"

namespace sluice {
namespace {

struct Preset {
  absl::string_view file;
  const char* text;
};
constexpr Preset kPresets[] = {
#include "presets.inc"
};

}  // namespace

void ReadPreset(Reader& reader, const Node& name, Config& config) {
  std::vector<absl::string_view> names;
  for (const Preset& preset : kPresets) names.push_back(absl::StripSuffix(preset.file, ".yaml"));
  const std::optional<size_t> chosen = reader.Choice<size_t>(name, names);
  if (!chosen) return;
  std::vector<Problem> none;
  reader.Fields(ParseYaml(kPresets[*chosen].text, none),
                {{"pools", [&](auto& node) { ReadPools(reader, node, config); }}});
}

void ReadPools(Reader& reader, const Node& section, Config& config) {
  for (const Node& entry : reader.Entries(section)) {
    reader.CheckName(entry, entry.key);
    v1::PoolSettings given;
    const size_t problems_before = reader.problem_count();
    ReadPoolSettings(reader, entry, given);
    v1::PoolSettings& settings = config.pools[entry.key];
    OverridePool(given, settings);
    if (!settings.has_type() && reader.problem_count() > problems_before) continue;
    const auto options = ResolvePool(settings, reader.processors());
    if (!options.ok()) reader.Report(entry, options.status().message());
  }
  reader.CheckCount(section, config.pools.size(), kMaxPools);
}

}  // namespace sluice

#include "server/config/load.h"

#include <unistd.h>

#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pools/machine.h"
#include "server/base/file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/config/access.h"
#include "server/config/categories.h"
#include "server/config/pools.h"
#include "server/config/reader.h"
#include "server/config/schedules.h"
#include "server/config/store.h"

namespace sluice {
namespace {

constexpr int kMaxProcessors = 8192;
constexpr int kMaxIoThreads = 256;
constexpr int kProcessorsPerIoThread = 4;
constexpr int kMostDefaultIoThreads = 16;
constexpr size_t kMostProblemsListed = 100;

// Serves when nothing names a pool or a category.
constexpr char kDefaultWork[] = R"(
pools:
  generic: {type: scaling}
  compute: {type: fixed}
  consumer: {type: consumer}
categories:
  echo: {pool: generic, builtin: echo}
  sha256: {pool: generic, builtin: sha256}
  spin: {pool: compute, builtin: spin}
  sleep: {pool: consumer, builtin: sleep}
)";

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return CleanText(name.data());
}

void ReadTopLevel(Reader& reader, const Node& root, const FunctionNames& functions,
                  Config& config) {
  const auto read_processors = [&](const Node& node) {
    Assign(config.processors, reader.Integer(node, 1, kMaxProcessors));
    reader.set_processors(config.processors);
  };
  const auto read_io_threads = [&](const Node& node) {
    config.io_threads_given = true;
    config.io_threads = reader.Count(node).value_or(1);
    if (config.io_threads < 1 || config.io_threads > kMaxIoThreads) {
      reader.Report(node, absl::StrCat("it must be between 1 and ", kMaxIoThreads));
    }
  };
  const auto read_listen = [&](const Node& node) {
    Assign(config.listen, reader.Parsed(node, &Address::Parse));
    if (config.listen.is_unix()) config.listen.path = reader.directory() / config.listen.path;
  };
  const auto read_node_name = [&](const Node& node) {
    if (auto name = reader.Text(node)) reader.CheckName(node, config.node_name = *name);
  };
  const auto read_http_hosts = [&](const Node& list) {
    for (const Node& node : reader.Items(list, "[sluice.example.com]")) {
      const std::optional<std::string> host = reader.Text(node);
      if (host && !IsName(*host, "-._"))
        reader.Report(node, Quote(*host) + " is not a host's name alone, with no port");
      config.http_hosts.push_back(absl::AsciiStrToLower(host.value_or("")));
    }
  };
  const Node* schedules = nullptr;
  reader.Fields(
      root,
      {
          {"processors", read_processors},
          {"io_threads", read_io_threads},
          {"listen", read_listen},
          {"http", [&](auto& node) { Assign(config.http, reader.Parsed(node, &Address::Parse)); }},
          {"http_hosts", read_http_hosts},
          {"data_dir", [&](auto& node) { Assign(config.data_dir, reader.Path(node)); }},
          {"shutdown_delay", [&](auto& node) { Assign(config.shutdown_delay, reader.Time(node)); }},
          {"shutdown_grace", [&](auto& node) { Assign(config.shutdown_grace, reader.Time(node)); }},
          {"allow_plaintext",
           [&](auto& node) { Assign(config.allow_plaintext, reader.Flag(node)); }},
          {"store", [&](auto& node) { ReadStore(reader, node, config); }},
          {"lease", [&](auto& node) { ReadLease(reader, node, config); }},
          {"retention", [&](auto& node) { Assign(config.backlog.retention, reader.Time(node)); }},
          {"max_backlog",
           [&](auto& node) { Assign(config.backlog.max_jobs, reader.Integer(node, 1, INT_MAX)); }},
          {"max_store_size",
           [&](auto& node) { Assign(config.backlog.max_bytes, reader.Bytes(node)); }},
          {"tls", [&](auto& node) { ReadTls(reader, node, config); }},
          {"auth", [&](auto& node) { ReadAuth(reader, node, config); }},
          {"limits", [&](auto& node) { ReadLimits(reader, node, config.limits); }},
          {"max_threads", [&](auto& node) { config.max_threads = reader.Count(node); }},
          {"node_name", read_node_name},
          {"preset", [&](auto& node) { ReadPreset(reader, node, config); }},
          {"pools", [&](auto& node) { ReadPools(reader, node, config); }},
          {"categories", [&](auto& node) { ReadCategories(reader, node, functions, config); }},
          {"schedules", [&](auto& node) { schedules = &node; }},
      });
  if (config.pools.empty() && config.categories.empty()) {
    std::vector<Problem> none;
    ReadTopLevel(reader, ParseYaml(kDefaultWork, none), functions, config);
    for (const auto& function : functions) {
      config.categories[function.first] = {.pool = "generic",
                                           .handler = FunctionConfig{function.first}};
    }
  }
  if (schedules != nullptr) ReadSchedules(reader, *schedules, config);
}

// A node that stands for the top-level `key`, for a problem that a flag may have caused instead.
Node Place(const Node& root, const std::string& key, bool overridden) {
  const auto entry = std::find_if(root.children.begin(), root.children.end(),
                                  [&](const Node& node) { return node.key == key; });
  return {.line = overridden || entry == root.children.end() ? 0 : entry->line, .key = key};
}

void CheckAddresses(Reader& reader, const Node& root, const ConfigSource& source,
                    const Config& config) {
  if (const absl::Status exposure = config.CheckExposure(); !exposure.ok()) {
    reader.Report(Place(root, "listen", source.listen.has_value()), exposure.message());
  }
  const Node http = Place(root, "http", source.http.has_value());
  if (config.http.is_unix()) {
    reader.Report(http, "it needs an IP address and a port, such as 127.0.0.1:9464");
  } else if (config.http == config.listen && config.http.port != 0) {
    reader.Report(http, "it is the same as listen; give each its own port");
  }
}

absl::Status Describe(const std::string& file, std::vector<Problem> problems) {
  std::stable_sort(problems.begin(), problems.end(),
                   [](const Problem& a, const Problem& b) { return a.line < b.line; });
  std::vector<std::string> lines;
  for (const auto& [line, message] : problems) {
    std::string text = line > 0 ? absl::StrCat(CleanText(file), ":", line, ": ", message) : message;
    if (lines.empty() || lines.back() != text) lines.push_back(std::move(text));
  }
  if (const size_t count = lines.size(); count > kMostProblemsListed) {
    lines.resize(kMostProblemsListed);
    lines.push_back(absl::StrCat("and ", count - kMostProblemsListed, " more problems"));
  }
  return absl::InvalidArgumentError(absl::StrJoin(lines, "\n"));
}

}  // namespace

absl::StatusOr<Config> LoadConfig(const ConfigSource& source) {
  namespace fs = std::filesystem;
  std::vector<Problem> problems;
  Node root;
  if (!source.file.empty()) {
    SLUICE_ASSIGN_OR_RETURN(text, ReadFile(source.file, kMaxConfigBytes));
    if (absl::StrContains(text, '\r') && !absl::StrContains(text, '\n')) {
      problems.push_back({1, "the lines end with CR alone; save the file with LF or CRLF"});
    } else if (root = ParseYaml(text, problems);
               root.kind == Node::Kind::kNull && problems.empty()) {
      problems.push_back({1, "the file is empty; run with no file to get the defaults"});
    }
  }

  Config config{.node_name = HostName(), .processors = AvailableProcessors()};
  Reader reader(problems,
                source.file.empty() ? fs::current_path() : fs::absolute(source.file).parent_path(),
                config.processors);
  config.data_dir = reader.directory() / config.data_dir;
  ReadTopLevel(reader, root, source.functions, config);
  if (!config.io_threads_given) {
    config.io_threads =
        std::clamp(config.processors / kProcessorsPerIoThread, 1, kMostDefaultIoThreads);
  }
  if (int64_t& memory = config.limits.request_memory; memory == ClientLimits().request_memory) {
    memory = std::max(memory, 2 * config.LargestPayload());
  }
  Assign(config.listen, source.listen);
  Assign(config.http, source.http);
  if (source.data_dir) config.data_dir = fs::current_path() / *source.data_dir;
  CheckAddresses(reader, root, source, config);
  if (problems.empty() && config.max_threads && config.MostThreads() > *config.max_threads) {
    reader.Report(Place(root, "max_threads", false),
                  absl::StrCat("the pools can have ", config.MostThreads(),
                               " threads at once, which is more than ", *config.max_threads));
  }

  if (!problems.empty()) return Describe(source.file, std::move(problems));
  return config;
}

}  // namespace sluice

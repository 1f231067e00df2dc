#include "server/config/categories.h"

#include <algorithm>
#include <climits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/config/child_settings.h"
#include "server/config/outbound.h"

namespace sluice {
namespace {

constexpr auto kHandlerKeys =
    std::to_array<absl::string_view>({"builtin", "command", "worker", "http", "grpc", "function"});
constexpr int kLargestBatch = 4096;
constexpr int kMostAttempts = 1000;

void CheckName(Reader& reader, const Node& entry, absl::string_view handler) {
  const std::string& name = entry.key;
  if (name.empty() || name.size() > kMaxCategoryBytes || CleanText(name) != name) {
    reader.Report(entry, absl::StrCat("a category's name is 1 to ", kMaxCategoryBytes,
                                      " bytes of text with no control characters"));
  } else if (name.find('*') < name.size() - 1) {
    reader.Report(entry, "* may stand only at the end of a category's name");
  } else if (IsOwnMethod(name)) {
    reader.Report(entry, "sluice answers these methods itself, and never forwards them");
  } else if (handler != "grpc") {
    if (IsMethodName(name) && !handler.empty()) {
      reader.Report(entry,
                    "a name that starts with / is a gRPC method, and needs the handler 'grpc'");
    }
  } else if (!IsMethodName(name) || name.back() == '/' ||
             (name.back() != '*' && std::count(name.begin(), name.end(), '/') != 2)) {
    reader.Report(
        entry,
        "a 'grpc' category is named for its methods, as /shop.Catalog/Find or /shop.Catalog/*");
  }
}

// Reads one category. A handler's own key is read last, and takes the settings read before it.
class CategoryReader {
 public:
  CategoryReader(Reader& reader, const Node& entry, const FunctionNames& functions)
      : reader_(reader), entry_(entry), functions_(functions) {}

  CategoryConfig Read(const Config& config) {
    ChooseHandler();
    CheckName(reader_, entry_, handler_);
    if (handler_ == "grpc") category_.timeout = kForever;
    AddCommonSettings();
    AddChildSettings();
    AddOutboundSettings();
    Add("builtin", {}, [this](auto& node) {
      Assign(category_.handler, reader_.Choice<Builtin>(node, kBuiltinNames));
    });
    Add("function", {}, [this](auto& node) { ReadFunction(node); });
    reader_.Fields(entry_, fields_);

    if (pool_ == nullptr) {
      reader_.Report(entry_, "pool is missing; name the pool that runs this category's jobs");
    } else if (const auto pool = reader_.Text(*pool_)) {
      category_.pool = *pool;
      reader_.Check(*pool_, config.CheckRoute(category_));
    }
    return category_;
  }

 private:
  void ChooseHandler() {
    int count = 0;
    for (const Node& node : entry_.children) {
      if (std::find(kHandlerKeys.begin(), kHandlerKeys.end(), node.key) == kHandlerKeys.end()) {
        continue;
      }
      handler_ = ++count == 1 ? node.key : "";
    }
    if (count == 1) return;
    reader_.Report(
        entry_,
        absl::StrCat("a category needs one handler, such as 'command: [gzip, -c]'; choose from ",
                     absl::StrJoin(kHandlerKeys, ", ")));
  }

  // A setting for `handlers`, or for all if that is empty.
  void Add(absl::string_view key, std::vector<absl::string_view> handlers,
           std::function<void(const Node&)> read) {
    if (!handlers.empty() && !handler_.empty() &&
        std::find(handlers.begin(), handlers.end(), handler_) == handlers.end()) {
      read = [this, handlers = std::move(handlers)](const Node& node) {
        reader_.Report(node,
                       absl::StrCat("the handler '", handler_, "' has no such setting; it is for ",
                                    absl::StrJoin(handlers, " and ")));
      };
    }
    fields_.push_back({key, std::move(read)});
  }

  void AddCommonSettings() {
    Add("pool", {}, [this](auto& node) { pool_ = &node; });
    Add("timeout", {}, [this](auto& node) { ReadLimit(node, category_.timeout); });
    Add("force", {}, [this](auto& node) { Assign(category_.force, reader_.Flag(node)); });
    Add("max_payload", {}, [this](auto& node) {
      Assign(category_.max_payload, reader_.Bytes(node));
      if (category_.max_payload > kHighestMaxPayload) {
        reader_.Report(node, "the limit is " + FormatBytes(kHighestMaxPayload));
      }
    });
    const std::vector<absl::string_view> stored = {"command", "worker", "http", "function",
                                                   "builtin"};
    Add("max_attempts", stored, [this](auto& node) {
      Assign(category_.max_attempts, reader_.Integer(node, 1, kMostAttempts));
    });
    Add("retry_backoff", stored,
        [this](auto& node) { Assign(category_.retry_backoff, reader_.Time(node)); });
    Add("batch_size", {"worker", "function"}, [this](auto& node) {
      Assign(category_.batch_size, reader_.Integer(node, 1, kLargestBatch));
    });
  }

  void AddChildSettings() {
    CommandConfig& command = worker_.command = DefaultCommand(reader_);
    Add("pass_env", {"command", "worker"},
        [&](auto& node) { ReadPassEnv(reader_, node, command); });
    Add("env", {"command", "worker"}, [&](auto& node) { ReadEnv(reader_, node, command); });
    Add("final_exit_codes", {"command"}, [&](auto& node) {
      for (const Node& item : reader_.Items(node, "[2, 64]")) {
        if (const auto code = reader_.Integer(item, 1, 255)) command.final_exit_codes.insert(*code);
      }
    });
    Add("min_workers", {"worker"}, [this](auto& node) {
      Assign(worker_.min_workers, reader_.Count(node));
      if (worker_.min_workers < 0) reader_.Report(node, "it cannot be negative");
    });
    Add("start_timeout", {"worker"},
        [this](auto& node) { ReadLimit(node, worker_.start_timeout); });
    Add("idle_timeout", {"worker"}, [this](auto& node) { ReadLimit(node, worker_.idle_timeout); });
    Add("max_age", {"worker"}, [this](auto& node) { ReadLimit(node, worker_.max_age); });
    Add("max_jobs", {"worker"},
        [this](auto& node) { worker_.max_jobs = reader_.Integer(node, 1, INT_MAX); });
    Add("max_memory", {"worker"}, [this](auto& node) { worker_.max_memory = reader_.Bytes(node); });
    Add("command", {}, [&](auto& node) {
      ReadArguments(reader_, node, command);
      category_.handler = command;
    });
    Add("worker", {}, [&](auto& node) {
      ReadArguments(reader_, node, command);
      category_.handler = worker_;
    });
  }

  void AddOutboundSettings() {
    Add("tls", {"http", "grpc"},
        [this](auto& node) { grpc_.tls = ReadOutboundTls(reader_, *(tls_ = &node)); });
    Add("headers", {"http"}, [this](auto& node) { ReadHttpHeaders(reader_, node, http_); });
    Add("proxy", {"http"}, [this](auto& node) { ReadProxy(reader_, node, http_); });
    Add("http", {}, [this](auto& node) {
      ReadUrl(reader_, node, http_);
      Assign(http_.tls, grpc_.tls);
      if (tls_ != nullptr &&
          grpc_.tls.has_value() != absl::StartsWithIgnoreCase(http_.url, "https:")) {
        reader_.Report(*tls_, "it is the URL that turns TLS on, with https://");
      } else if (!http_.tls.name.empty()) {
        reader_.Report(*tls_, "name is for 'grpc'; here the certificate must name the URL's host");
      }
      category_.handler = http_;
    });
    Add("grpc", {}, [this](auto& node) {
      ReadTarget(reader_, node, grpc_);
      category_.handler = grpc_;
    });
  }

  void ReadLimit(const Node& node, Duration& limit) {
    Assign(limit, node.text == "none" ? kForever : reader_.Time(node));
    if (limit == Duration::zero()) {
      reader_.Report(node, "nothing can be done in 0s; write none for no limit");
    }
  }

  void ReadFunction(const Node& node) {
    const auto name = reader_.Text(node);
    if (!name) return;
    category_.handler = FunctionConfig{*name};
    const auto function = functions_.find(*name);
    if (functions_.empty()) {
      reader_.Report(node,
                     "this program has no functions; they are for one that links sluice::server");
    } else if (function == functions_.end()) {
      reader_.Report(node, absl::StrCat("there is no function ", Quote(*name), "; ",
                                        SuggestKey(*name, functions_)));
    } else if (category_.batch_size > 1 && !function->second) {
      reader_.Report(node, Quote(*name) + " takes one job at a time, so it can have no batch_size");
    }
  }

  Reader& reader_;
  const Node& entry_;
  const FunctionNames& functions_;
  std::string handler_;  // Its key. Empty unless there is exactly one.
  std::vector<Reader::Field> fields_;
  CategoryConfig category_;
  WorkerConfig worker_;
  HttpConfig http_;
  GrpcConfig grpc_;
  const Node* pool_ = nullptr;
  const Node* tls_ = nullptr;
};

}  // namespace

void ReadCategories(Reader& reader, const Node& section, const FunctionNames& functions,
                    Config& config) {
  const std::span<const Node> entries = reader.Entries(section);
  if (!reader.CheckCount(section, entries.size(), kMaxCategories)) return;
  for (const Node& entry : entries) {
    config.categories[entry.key] = CategoryReader(reader, entry, functions).Read(config);
  }
}

}  // namespace sluice

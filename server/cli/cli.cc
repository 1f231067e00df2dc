#include "server/cli/cli.h"

#include <fcntl.h>

#include <CLI/CLI.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/process/watchdog.h"
#include "server/rpc/library_setup.h"

namespace sluice::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

// An option whose text goes through `parse`, which returns an absl::StatusOr.
CLI::Option* AddParsed(CLI::App& command, const std::string& name, auto& target, auto parse,
                       const char* kind, const std::string& help) {
  const auto assign = [&target, parse, name](const std::string& text) {
    auto value = parse(text);
    if (!value.ok()) throw CLI::ValidationError(name, std::string(value.status().message()));
    target = *std::move(value);
  };
  return command.add_option_function<std::string>(name, assign, help)->type_name(kind);
}

CLI::Option* AddDuration(CLI::App& command, const char* name, Duration& target, const char* help) {
  return AddParsed(command, name, target, &ParseDuration, "TIME", help);
}

// Decimal only: CLI11 would read 010 as eight.
CLI::Option* AddNumber(CLI::App& command, const char* name, auto& target, int64_t low, int64_t high,
                       const char* help) {
  const auto parse = [low, high](const std::string& text) -> absl::StatusOr<int64_t> {
    int64_t number = 0;
    if (absl::SimpleAtoi(text, &number) && number >= low && number <= high) return number;
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text), " is not a whole number between ", low, " and ", high));
  };
  return AddParsed(command, name, target, parse, "N", help);
}

// A protobuf string that is not UTF-8 cannot be sent.
absl::StatusOr<std::string> ParseText(const std::string& text) {
  if (IsUtf8(text)) return text;
  return absl::InvalidArgumentError(Quote(text) + " is not valid UTF-8");
}

void AddJobOptions(CLI::App& command, v1::RunRequest& job) {
  AddParsed(command, "category", *job.mutable_category(), &ParseText, "", "The job's category")
      ->required();
  const auto add_headers = [&job](const std::vector<std::string>& headers) {
    for (const std::string& header : headers) {
      const std::vector<std::string> parts = absl::StrSplit(header, absl::MaxSplits('=', 1));
      if (parts.size() != 2 || !IsUtf8(header)) {
        throw CLI::ValidationError("--header", Quote(header) + " is not NAME=VALUE in UTF-8");
      }
      (*job.mutable_headers())[parts[0]] = parts[1];
    }
  };
  command
      .add_option_function<std::vector<std::string>>("-H,--header", add_headers,
                                                     "A header for the handler; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  const auto set_priority = [&job](const std::string& name) {
    job.set_priority(name == "high"  ? v1::PRIORITY_HIGH
                     : name == "low" ? v1::PRIORITY_LOW
                                     : v1::PRIORITY_NORMAL);
  };
  command.add_option_function<std::string>("--priority", set_priority, "Its place in the queue")
      ->check(CLI::IsMember({"high", "normal", "low"}))
      ->type_name("");
  AddParsed(command, "--key", *job.mutable_key(), &ParseText, "TEXT",
            "Jobs that share a key run one at a time, in order");
}

// Declares the commands. The one that is chosen leaves its work in `action_`.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("-V,--version", "sluice " SLUICE_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("Run 'sluice COMMAND --help' for a command's options.");
    AddServe();
    AddCheck();
    AddRun();
    AddPools();
    AddResize();
    AddHealth();
    AddBench();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& done) {
      return app_.exit(done);
    } catch (const CLI::ParseError& error) {
      Complain(DescribeBadUsage(error, argv[1]));
      return kBadUsage;
    }
    if (!action_) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    const absl::Status status = action_();
    if (status.ok()) return 0;
    for (const absl::string_view line : absl::StrSplit(status.message(), '\n')) Complain(line);
    return kFailure;
  }

 private:
  std::string DescribeBadUsage(const CLI::ParseError& error, const char* first_word) {
    if (const auto chosen = app_.get_subcommands(); !chosen.empty()) {
      return absl::StrCat(CleanText(error.what()), "; see 'sluice ", chosen[0]->get_name(),
                          " --help'");
    }
    std::vector<absl::string_view> names;
    for (const CLI::App* command : app_.get_subcommands({}))
      names.emplace_back(command->get_name());
    return absl::StrCat("unknown command ", Quote(first_word), "; ", Suggest(first_word, names));
  }

  CLI::App& AddCommand(const char* name, const char* help, const char* example,
                       std::function<absl::Status()> action) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command.footer(absl::StrCat("Example: ", example));
    command.callback([this, action = std::move(action)] { action_ = action; });
    return command;
  }

  CLI::App& AddClientCommand(const char* name, const char* help, const char* example,
                             const std::function<absl::Status(Client&)>& action) {
    CLI::App& command = AddCommand(name, help, example, [this, action] {
      Client client(client_);
      return action(client);
    });
    command.add_option("--addr", client_.address, "The server, as HOST:PORT or unix:PATH")
        ->envname("SLUICE_ADDR")
        ->type_name("ADDR")
        ->capture_default_str();
    return command;
  }

  void AddConfigOptions(CLI::App& command) {
    command.add_option("-c,--config", source_.file, "The configuration file")
        ->type_name("FILE")
        ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; });
    AddParsed(command, "--listen", source_.listen, &Address::Parse, "ADDR",
              "Where to serve gRPC (default 127.0.0.1:50051)");
    AddParsed(command, "--http", source_.http, &Address::Parse, "ADDR",
              "Where to serve /metrics and the probes (default 127.0.0.1:9464)");
    command.add_option("--data-dir", source_.data_dir, "Overrides data_dir")->type_name("DIR");
  }

  void AddServe() {
    CLI::App& command = AddCommand(
        "serve", "Run the server until SIGTERM or Ctrl-C", "sluice serve -c sluice.yaml", [this] {
          return ServeCommand(source_, log_format_ == "json" ? LogFormat::kJson : LogFormat::kText);
        });
    AddConfigOptions(command);
    command.add_option("--log-format", log_format_, "How to write the log, on standard error")
        ->check(CLI::IsMember({"text", "json"}))
        ->type_name("")
        ->capture_default_str();
  }

  void AddCheck() {
    CLI::App& command =
        AddCommand("check", "List every problem in a configuration file",
                   "sluice check -c sluice.yaml", [this] { return CheckCommand(source_); });
    AddConfigOptions(command);
  }

  void AddRun() {
    CLI::App& command = AddClientCommand(
        "run", "Run a job and print its result", "sluice run compress < file | gunzip",
        [this](Client& client) { return (lines_ ? RunLinesCommand : RunCommand)(client, run_); });
    AddJobOptions(command, run_.job);
    CLI::Option* payload =
        command.add_option("payload", run_.payload, "Read from standard input if absent")
            ->type_name("");
    command.add_flag("--lines", lines_, "Run a job for each line of input; print results in order")
        ->excludes(payload);
    AddDuration(command, "--deadline", run_.deadline, "Give up after this long, such as 30s");
  }

  void AddPools() {
    CLI::App& command = AddClientCommand(
        "pools", "Show each pool's threads, queue and refusals", "sluice pools 'search*'",
        [this](Client& client) { return PoolsCommand(client, pattern_, json_); });
    AddParsed(command, "pattern", pattern_, &ParseText, "", "Only pools that match, such as 'a*'");
    command.add_flag("--json", json_, "Print every field, as JSON");
  }

  void AddResize() {
    constexpr int kLowest = std::numeric_limits<int>::min();
    constexpr int kHighest = std::numeric_limits<int>::max();
    CLI::App& command = AddClientCommand("resize", "Resize a pool while it runs",
                                         "sluice resize orders 32", [this](Client& client) {
                                           if (client_.address != ClientOptions().address) {
                                             resize_.address_flag = " --addr " + client_.address;
                                           }
                                           return ResizeCommand(client, resize_);
                                         });
    AddParsed(command, "pool", resize_.pool, &ParseText, "", "The pool's name")->required();
    AddNumber(command, "size", resize_.size, kLowest, kHighest,
              "A fixed pool's size, or another pool's core")
        ->required();
    AddNumber(command, "--max", resize_.max, kLowest, kHighest, "Set max in the same step");
  }

  void AddHealth() {
    AddClientCommand("health", "Exit with 0 if the server is serving", "sluice health",
                     &HealthCommand);
  }

  void AddBench() {
    CLI::App& command = AddClientCommand(
        "bench", "Put a category under load; report rate, latency and refusals",
        "sluice bench sleep 50ms --rate 500 --duration 10s", [this](Client&) { return Bench(); });
    AddJobOptions(command, bench_.job);
    CLI::Option* payload =
        command.add_option("payload,--payload", bench_payload_, "What each job sends")
            ->type_name("");
    AddParsed(command, "--size", bench_size_, &ParseBytes, "BYTES",
              "Or send this much (default 64)")
        ->excludes(payload);
    AddDuration(command, "-d,--duration", bench_.duration, "How long to send for (default 5s)");
    AddNumber(command, "-n,--jobs", bench_.jobs, 1, int64_t{1} << 50, "Send this many, and stop");
    command.add_option("-r,--rate", bench_.rate, "Jobs a second, whatever the server does")
        ->check(CLI::Range(0.001, 1e9).description(""))
        ->type_name("N");
    AddNumber(command, "-c,--concurrency", bench_.concurrency, 1, 1'000'000,
              "Most jobs in flight (default 64; 1000 with --stream; 100000 with --rate)");
    AddNumber(command, "--connections", bench_.connections, 1, 1000, "Connections (default 1)");
    AddDuration(command, "--deadline", bench_.deadline, "Each call's deadline");
    CLI::Option* stream = command.add_flag("--stream", bench_.stream, "Use RunStream, not Run");
    AddNumber(command, "--batch", bench_.batch, 1, kMaxJobsPerMessage,
              "Most jobs in a message (default 256)")
        ->needs(stream);
    command.add_flag("--wait-for-room", bench_.wait_for_room, "Wait when the pool is full")
        ->needs(stream);
    command.add_flag("--json", bench_.json, "Print the report as JSON");
  }

  absl::Status Bench() {
    if (bench_size_ > kHighestMaxPayload) {
      return absl::InvalidArgumentError("--size: the limit is " + FormatBytes(kHighestMaxPayload));
    }
    bench_.job.set_payload(bench_payload_.value_or(std::string(bench_size_, 'x')));
    if (bench_.duration == kForever && !bench_.jobs) bench_.duration = std::chrono::seconds(5);
    if (bench_.concurrency == 0)
      bench_.concurrency = bench_.rate ? 100'000 : bench_.stream ? 1000 : 64;
    return BenchCommand(client_, bench_);
  }

  CLI::App app_{"sluice runs jobs on named, bounded thread pools, over gRPC.", "sluice"};
  std::function<absl::Status()> action_;

  ConfigSource source_;
  std::string log_format_ = "text";
  ClientOptions client_;
  RunOptions run_;
  bool lines_ = false;
  std::string pattern_;
  bool json_ = false;
  ResizeOptions resize_;
  BenchOptions bench_;
  std::optional<std::string> bench_payload_;
  int64_t bench_size_ = 64;
};

// If one of 0, 1 and 2 were closed, a pipe or a socket would take its number.
void OpenStandardDescriptors() {
  while (true) {
    const int descriptor = open("/dev/null", O_RDWR);
    if (descriptor > STDERR_FILENO) close(descriptor);
    if (descriptor < 0 || descriptor > STDERR_FILENO) return;
  }
}

}  // namespace
}  // namespace sluice::cli

int sluice::Main(int argc, char** argv) {
  if (argc == 1 && absl::string_view(argv[0]) == Watchdog::kProcessName) return Watchdog::Main();
  cli::OpenStandardDescriptors();
  SetUpLibraries();
  return cli::CommandLine().Run(argc, argv);
}

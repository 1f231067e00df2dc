#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "server/api/page_size.h"
#include "server/base/status_macros.h"
#include "server/base/units.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {
namespace {

std::string StateOf(const v1::Task& task) {
  std::string state =
      absl::AsciiStrToLower(absl::StripPrefix(v1::TaskState_Name(task.state()), "TASK_STATE_"));
  if (task.has_progress()) absl::StrAppendFormat(&state, " %.0f%%", task.progress() * 100);
  return state;
}

class TasksCommand final : public ClientCommand {
 public:
  TasksCommand() : ClientCommand("tasks", "List the jobs that wait or run", "sluice tasks orders") {
    Text("pattern", "PATTERN", *request_.mutable_pattern(),
         "Only in pools that match, such as 'a*'");
    Number("-n,--limit", limit_, 1, INT_MAX, "List this many at most (default 100)");
    Flag("--json", json_, "Print every field, as JSON");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ListTasksResponse all;
    SLUICE_RETURN_IF_ERROR(List(client, "sluice.v1.AdminService/ListTasks", request_, limit_,
                                &v1::ListTasksResponse::tasks_size, all));
    if (json_) return Print(Json(all));

    Rows rows = {{"ID", "POOL", "CATEGORY", "CALLER", "STATE", "AGE", "RUNNING"}};
    for (const v1::Task& task : all.tasks()) {
      const Duration run = FromProto(task.run_time());
      rows.push_back({task.id(), task.pool(), task.category(), task.caller(), StateOf(task),
                      Roughly(FromProto(task.age())), run == Duration::zero() ? "" : Roughly(run)});
    }
    SLUICE_RETURN_IF_ERROR(Print(Table(rows, "lllllrr")));
    if (!all.next_page_token().empty()) Complain("there are more; raise --limit");
    return absl::OkStatus();
  }

  v1::ListTasksRequest request_;
  int limit_ = 100;
  bool json_ = false;
};

class ThreadsCommand final : public ClientCommand {
 public:
  ThreadsCommand()
      : ClientCommand("threads", "Rank the server's threads by CPU",
                      "sluice threads --interval 2s") {
    Time("-i,--interval", interval_, "How long to watch (default 500ms)");
    Number("-n,--limit", limit_, 1, kLargestPage, "List this many at most (default 20)");
    Flag("--json", json_, "Print every field, as JSON");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ListThreadsRequest request;
    ToProto(interval_, request.mutable_interval());
    request.set_limit(limit_);
    v1::ListThreadsResponse response;
    SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.AdminService/ListThreads", request, response,
                                       interval_ + Client::kAdminDeadline));
    if (json_) return Print(Json(response));

    Rows rows = {{"CPU", "TID", "THREAD", "JOB", "CATEGORY", "RUNNING"}};
    for (const v1::Thread& thread : response.threads()) {
      const v1::Task& task = thread.task();
      rows.push_back({absl::StrFormat("%.1f%%", thread.cpu() * 100), std::to_string(thread.id()),
                      thread.name(), task.id(), task.category(),
                      thread.has_task() ? Roughly(FromProto(task.run_time())) : ""});
    }
    return Print(Table(rows, "rrlllr"));
  }

  Duration interval_ = std::chrono::milliseconds(500);
  int limit_ = 0;
  bool json_ = false;
};

}  // namespace

void AddTasks(Commands& commands) {
  commands.push_back(std::make_unique<TasksCommand>());
  commands.push_back(std::make_unique<ThreadsCommand>());
}

}  // namespace sluice::cli

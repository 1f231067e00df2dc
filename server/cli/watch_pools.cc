#include "server/cli/watch_pools.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/output.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {
namespace {

constexpr size_t kTrendPointsShown = 10;

std::string TimeOrDash(bool is_known, float seconds) {
  if (!is_known) return "-";
  return seconds < 1 ? absl::StrFormat("%.*fms", seconds < 0.01 ? 1 : 0, 1000 * seconds)
                     : absl::StrFormat("%.1fs", seconds);
}

std::string Sparkline(absl::string_view trend) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (size_t i = 0; i < kTrendPointsShown; ++i) {
    line +=
        kBars[trend.empty()
                  ? 0
                  : static_cast<uint8_t>(trend[(i + 1) * trend.size() / kTrendPointsShown - 1]) /
                        32];
  }
  return line;
}

std::string Overview(const v1::ListLoadsResponse& loads) {
  Rows rows = {{"POOL", "STATE", "RUNNING", "QUEUE", "BACKLOG", "OFFERED/S", "REFUSED/S",
                "WAIT_P99", "RUN_P50", "USE"}};
  for (const v1::PoolLoad& pool : loads.pools()) {
    const auto of = [](int64_t part, int64_t whole) {
      return whole > 0 ? absl::StrCat(part, "/", whole) : absl::StrCat(part);
    };
    rows.push_back({pool.name(),
                    absl::AsciiStrToLower(
                        absl::StripPrefix(v1::Condition_Name(pool.condition()), "CONDITION_")),
                    of(pool.running(), pool.concurrency()), of(pool.queue(), pool.queue_size()),
                    absl::StrCat(pool.backlog()), absl::StrFormat("%.1f", pool.offered()),
                    absl::StrFormat("%.1f", pool.refused()),
                    TimeOrDash(pool.has_wait_p99(), pool.wait_p99()),
                    TimeOrDash(pool.has_run_p50(), pool.run_p50()),
                    Sparkline(pool.use_trend()) + "  " + pool.finding()});
  }
  return Table(rows, "llrrrrrrrl");
}

// On a terminal it takes the place of the last, cut to the window.
absl::Status Draw(const std::string& frame) {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0) return Print(frame + "\n");
  std::vector<std::string> lines = absl::StrSplit(absl::StripSuffix(frame, "\n"), '\n');
  if (const size_t room = window.ws_row; room > 2 && lines.size() >= room) {
    const size_t hidden = lines.size() - (room - 2);
    lines.resize(room - 2);
    lines.push_back(absl::StrCat("and ", hidden, " more"));
  }
  std::string screen = "\x1b[H\x1b[?7l";  // To the top, with no wrapping.
  for (const std::string& line : lines) absl::StrAppend(&screen, "\x1b[K", line, "\n");
  return Print(screen + "\x1b[J\x1b[?7h");
}

}  // namespace

absl::Status WatchPools(Client& client, const std::string& pattern) {
  v1::ListLoadsRequest request;
  request.set_pattern(pattern);
  for (bool is_first = true;; is_first = false) {
    v1::ListLoadsResponse loads;
    const absl::Status status = client.Call("sluice.v1.AdminService/ListLoads", request, loads);
    if (is_first) {
      SLUICE_RETURN_IF_ERROR(status);
      if (loads.pools().empty()) return absl::NotFoundError("no pool matches " + Quote(pattern));
    }
    const std::string now = FormatTime(std::chrono::system_clock::now());
    SLUICE_RETURN_IF_ERROR(Draw(
        status.ok() ? absl::StrCat(CleanText(loads.node_name()), " at ", now,
                                   ", over the last 10s\n", Overview(loads))
                    : absl::StrCat("No answer at ", now, ": ", CleanText(status.message()), "\n")));
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

}  // namespace sluice::cli

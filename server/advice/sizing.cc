#include "server/advice/sizing.h"

#include <cmath>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {
namespace {

constexpr double kLateShare = 0.05;
constexpr double kHighestUse = 0.9;  // Of threads or processors. Past it a queue drains too slowly.
constexpr double kFewestJobs = 20;
constexpr size_t kFewestSeconds = 3;
constexpr double kEnoughJobs = 200;
constexpr size_t kEnoughSeconds = 30;
constexpr size_t kQuietGap = 2;  // Seconds that part one stretch of work from another.
constexpr double kComputingShare = 0.15;
constexpr double kSecondsToClearBacklog = 600;

// Means for each second of a stretch.
struct Demand {
  double seconds = 0;
  double offered = 0;
  double ran = 0;  // To their own end.
  double run = 0;  // The time in a slot that one of those takes.
  double busy = 0;
  double cpu = 0;
  double spread = 0;
  double crowding = 0;
  double unfinished = 0;  // Slots that other jobs than those held.
  // At its end.
  double backlog = 0;
  bool is_congested = false;
};

std::span<const Second> LatestStretch(std::span<const Second> seconds) {
  size_t end = seconds.size();
  while (end > 0 && seconds[end - 1].is_idle()) --end;
  size_t begin = end;
  double jobs = 0;
  for (size_t i = end; i-- > 0;) {
    if (jobs >= kEnoughJobs && end - begin >= kEnoughSeconds) break;
    if (jobs >= kFewestJobs && begin - i > kQuietGap) break;
    if (seconds[i].is_idle()) continue;
    jobs += seconds[begin = i].ran_whole;
  }
  // The seconds in which it began and ended are only partly its own.
  if (end - begin >= kFewestSeconds + 2) {
    ++begin;
    if (end < seconds.size()) --end;
  }
  return seconds.subspan(begin, end - begin);
}

// Jobs a second. It leaves out the steepest two seconds, since one bulk is no rate of arrival.
double BacklogGrowth(std::span<const Second> stretch) {
  if (stretch.size() <= 3) return 0;
  double steepest = stretch[2].backlog - stretch[0].backlog;
  for (size_t i = 3; i < stretch.size(); ++i)
    steepest = std::max<double>(steepest, stretch[i].backlog - stretch[i - 2].backlog);
  return (stretch.back().backlog - stretch.front().backlog - steepest) /
         static_cast<double>(stretch.size() - 3);
}

Demand DemandOf(std::span<const Second> stretch, int replicas) {
  Demand demand{.seconds = static_cast<double>(stretch.size())};
  if (stretch.empty()) return demand;
  const auto mean = [&](float Second::*value, std::span<const Second> seconds) {
    double sum = 0;
    for (const Second& second : seconds) sum += second.*value;
    return sum / static_cast<double>(seconds.size());
  };
  // A queue that drains after the last arrival says nothing of the rate of arrival.
  std::span<const Second> arrivals = stretch;
  while (arrivals.size() > kFewestSeconds && arrivals.back().offered == 0 &&
         mean(&Second::offered, arrivals) >= 2) {
    arrivals = arrivals.first(arrivals.size() - 1);
  }
  const double growth = BacklogGrowth(stretch);
  demand.backlog = stretch.back().backlog;
  demand.offered = std::max(0.0, mean(&Second::offered, arrivals) + growth / replicas) +
                   demand.backlog / replicas / kSecondsToClearBacklog;
  demand.ran = mean(&Second::ran_whole, stretch);
  demand.busy = mean(&Second::busy, stretch);
  demand.cpu = mean(&Second::cpu, stretch);
  demand.crowding = mean(&Second::crowding, stretch);
  const double whole = mean(&Second::whole_sum, stretch);
  if (whole == 0 || demand.ran == 0) return demand;
  // The jobs of a batch share their slot, so their runs add up to more than it was busy.
  demand.run = whole / demand.ran * std::min(1.0, demand.busy / mean(&Second::run_sum, stretch));
  demand.unfinished = demand.busy - demand.ran * demand.run;
  demand.is_congested = stretch.back().queue + stretch.back().refused + stretch.back().backlog > 0;
  demand.spread =
      std::max(0.0, mean(&Second::whole_squares, stretch) * demand.ran / (whole * whole) - 1);
  return demand;
}

std::string Figure(double value) { return absl::StrFormat("%.*f", value < 9.95 ? 1 : 0, value); }

std::string TimeText(double seconds) {
  return seconds < 0.001
             ? "under 1ms"
             : Roughly(std::chrono::round<Duration>(std::chrono::duration<double>(seconds)));
}

v1::Advice Say(v1::Verdict verdict, int threads, const auto&... words) {
  v1::Advice advice;
  advice.set_verdict(verdict);
  advice.set_threads(threads);
  advice.set_sentence(absl::StrCat(words...));
  return advice;
}

v1::Advice Weigh(const Demand& demand, const PoolOptions& options, const SizingTerms& terms) {
  if (options.type == PoolType::kDirect) {
    return Say(v1::VERDICT_THREADS_WILL_NOT_HELP, 0,
               "A direct pool has no threads, and no job waits in it.");
  }
  if (options.paused)
    return Say(v1::VERDICT_THREADS_WILL_NOT_HELP, 0,
               "More threads will not help while the pool is paused.");
  if (demand.ran * demand.seconds < kFewestJobs || demand.seconds < kFewestSeconds ||
      demand.run == 0) {
    return Say(v1::VERDICT_TOO_LITTLE_DATA, 0, "There is too little data: it takes ", kFewestJobs,
               " finished jobs, over ", kFewestSeconds,
               " seconds or more, within the last 15 minutes.");
  }
  const int has = options.concurrency();
  const double run = demand.run;
  const double computing = std::min(1.0, demand.cpu / demand.busy);
  const double processors = demand.offered * run * computing;
  const int needs = ThreadsNeeded(demand.offered * run, run, demand.spread,
                                  Seconds(terms.wait_target), options.queue_size);
  const std::string load =
      absl::StrCat("At ", Figure(demand.offered), " jobs a second of ", TimeText(run), " each",
                   demand.backlog > has ? ", which clears the backlog in 10 minutes, " : ", ");
  const std::string meets =
      absl::StrCat(load, Counted(needs, "thread keeps", "threads keep"), " 95% of waits under ",
                   FormatDuration(terms.wait_target), "; the pool has ", has, ".");
  if (needs <= has && demand.is_congested && 2 * demand.unfinished > demand.busy &&
      demand.unfinished * demand.seconds > 3 * has * run) {
    return Say(v1::VERDICT_THREADS_WILL_NOT_HELP, 0,
               "More threads will not help: jobs that hang or are stopped hold the slots, and the "
               "rest need ",
               Counted(needs, "thread", "threads"), ".");
  }
  if (needs <= has) return Say(v1::VERDICT_ENOUGH_THREADS, needs, meets);

  // Jobs that wait for a processor look like jobs that wait for anything else, but for the
  // crowding.
  const bool is_crowded = demand.crowding >= kHighestUse &&
                          (computing >= kComputingShare || processors > terms.processors ||
                           2 * demand.cpu >= terms.processors);
  if (!is_crowded && processors <= kHighestUse * terms.processors)
    return Say(v1::VERDICT_MORE_THREADS, needs, meets);
  const std::string shortage =
      absl::StrCat(Figure(demand.offered), " jobs a second need ", Figure(processors),
                   " processors, and the server has ", terms.processors);
  const int can_use = std::min(
      needs, static_cast<int>(std::min<double>(terms.processors / computing, kMaxPoolThreads)));
  if (is_crowded || can_use <= has) {
    return Say(v1::VERDICT_THREADS_WILL_NOT_HELP, 0,
               "More threads will not help, because the processors are busy: ", shortage, ".");
  }
  return Say(v1::VERDICT_MORE_THREADS, can_use, can_use,
             " threads would fill the processors, but no number meets the target: ", shortage, ".");
}

}  // namespace

int ThreadsNeeded(double load, double run, double spread, double wait, int64_t queue_size) {
  double blocking = 1;  // Erlang's formula B, which goes from each number of threads to the next.
  for (int threads = 1; threads < kMaxPoolThreads; ++threads) {
    blocking = load * blocking / (threads + load * blocking);
    if (load > kHighestUse * threads) continue;
    const double waiting = blocking / (1 - load / threads * (1 - blocking));
    // A job that would wait longer than the queue is long is refused.
    const double longest = queue_size == kNoCountLimit
                               ? wait
                               : std::min(wait, static_cast<double>(queue_size) * run / threads);
    if (waiting * std::exp(-(threads - load) * longest / (run * (1 + spread) / 2)) <= kLateShare)
      return threads;
  }
  return kMaxPoolThreads;
}

v1::Advice Advise(const Record& record, const PoolOptions& options, const SizingTerms& terms) {
  std::vector<Second> seconds;
  record.Visit(record.last_tick() + 1 - Record::kSecondsKept,
               [&](int64_t, const Second& second) { seconds.push_back(second); });
  return Weigh(DemandOf(LatestStretch(seconds), terms.replicas), options, terms);
}

}  // namespace sluice

#include "server/api/run_stream.h"

#include <deque>
#include <vector>

#include "absl/strings/str_cat.h"
#include "pools/list.h"
#include "pools/turn_lock.h"
#include "server/api/job_fields.h"
#include "server/api/stream_codec.h"

namespace sluice {
namespace {

constexpr size_t kFullResponseBytes = size_t{1} << 20;
constexpr size_t kMostUnsentBytes = size_t{8} << 20;
// Jobs that wait for room go to their pools this many at a time, so that they stop starting soon
// after the client stops taking results.
constexpr size_t kJobsOfferedAtOnce = 64;
// A message costs both sides more than a short job does. So while results come faster than this,
// they wait this long at most for others, up to a quarter of the jobs that are unanswered.
constexpr Duration kLongestGathering = std::chrono::microseconds(500);
constexpr size_t kMostGathered = 256;

class RunStream;

class StreamTicket final : public Ticket {
 public:
  StreamTicket(RunStream& stream, uint64_t tag) : tag(tag), stream_(stream) {}

  // No less than the job adds to a response, and about what it holds in memory until then.
  size_t weight() const {
    size_t bytes =
        sizeof(*this) + key.size() + job.category.size() + job.payload.size() + job.result.size();
    for (const Headers* headers : {&job.headers, &job.response_headers}) {
      for (const auto& header : *headers) {
        bytes += sizeof(header) + header.first.size() + header.second.size();
      }
    }
    return job.error == nullptr ? bytes : bytes + job.error->message.size();
  }

  const uint64_t tag;
  ListLinks<StreamTicket> links;

 private:
  void Reply() noexcept override;

  RunStream& stream_;
};

class RunStream final : public StreamExchange {
 public:
  RunStream(Dispatcher& dispatcher, Allowance& waiting_bytes, Timers& timers, StreamCall& call)
      : dispatcher_(dispatcher),
        waiting_bytes_(waiting_bytes),
        call_(call),
        terms_(call),
        clock_(timers.clock()),
        gathering_end_(timers, [this] { EndGathering(); }) {}

  bool WantsInput() override {
    Turn turn(lock_);
    return !input_ended_ && held_.empty() && !waiting_for_room_ && unsent_bytes_ < kMostUnsentBytes;
  }

  void Receive(absl::string_view message) override {
    if (input_ended_) return;
    std::vector<Ticket*> tickets;
    bool wait_for_room = false;
    const absl::Status read = codec_.Read(message, wait_for_room, [&](v1::StreamJob& job) {
      auto* ticket = new StreamTicket(*this, job.tag());
      TakeRequest(job, terms_, *ticket);
      tickets_.PushBack(*ticket);
      ++ticket_count_;
      tickets.push_back(ticket);
    });
    if (read.ok() && wait_for_room) {
      int64_t bytes = 0;
      for (Ticket* ticket : tickets) {
        bytes += static_cast<int64_t>(static_cast<StreamTicket*>(ticket)->weight());
      }
      share_ = waiting_bytes_.Take(bytes);
    }
    if (read.ok() && !(wait_for_room && share_)) return dispatcher_.Dispatch(call_, tickets);
    held_.assign(tickets.begin(), tickets.end());
    if (read.ok()) return;
    DropHeld();
    Close(Error::From({read.code(), absl::StrCat(read.message(), "; none of that message ran")}));
  }

  void Advance() override {
    while (!held_.empty()) {
      {
        Turn turn(lock_);
        if (waiting_for_room_ || unsent_bytes_ >= kMostUnsentBytes) return;
        waiting_for_room_ = offering_ = true;
      }
      const auto end =
          held_.begin() + static_cast<ptrdiff_t>(std::min(held_.size(), kJobsOfferedAtOnce));
      const std::vector<Ticket*> tickets(held_.begin(), end);
      held_.erase(held_.begin(), end);
      dispatcher_.DispatchWhenRoom(call_, tickets, [this] { OnRoom(); });
      Turn turn(lock_);
      offering_ = false;
    }
    Turn turn(lock_);
    if (!waiting_for_room_) share_ = {};
  }

  void EndOfInput() override { input_ended_ = true; }

  std::optional<std::string> TakeOutput() override {
    TakeAnswers();
    if (to_send_.empty()) return std::nullopt;
    std::string response;
    size_t bytes = 0;
    do {
      StreamTicket& ticket = *to_send_.front();
      to_send_.pop_front();
      bytes += ticket.weight();
      codec_.Write(ticket.tag, ticket.job, response);
      Destroy(ticket);
    } while (!to_send_.empty() && bytes + to_send_.front()->weight() <= kFullResponseBytes);
    Turn turn(lock_);
    unsent_bytes_ -= bytes;
    return response;
  }

  void Close(Error error) override {
    if (!std::exchange(input_ended_, true)) error_ = std::move(error);
  }

  // Newest first, or each cancelled job would hand its slot to the next that is to be cancelled.
  void Cancel(Outcome outcome) override {
    input_ended_ = true;
    DropHeld();
    for (StreamTicket* ticket = tickets_.back(); ticket != nullptr;
         ticket = Tickets::Previous(*ticket)) {
      ticket->Cancel(outcome);
    }
  }

  size_t untaken_bytes() override {
    Turn turn(lock_);
    return unsent_bytes_;
  }

  bool Finished() override {
    if (!input_ended_ || !tickets_.empty()) return false;
    Turn turn(lock_);
    return !waiting_for_room_;
  }

  // From any thread. Only one of a run of answers wakes the transport.
  void OnAnswer(StreamTicket& ticket) {
    const size_t bytes = ticket.weight();
    StreamCall& call = call_;
    {
      Turn turn(lock_);
      unsent_bytes_ += bytes;
      answered_.push_back(&ticket);
      if (answered_.size() != gathering_) return;
      call.PromiseWake();
    }
    call.Wake();
  }

 private:
  using Tickets = List<StreamTicket, &StreamTicket::links>;

  void TakeAnswers() {
    TimePoint now;
    {
      Turn turn(lock_);
      if (answered_.size() < gathering_) return;
      to_send_.insert(to_send_.end(), answered_.begin(), answered_.end());
      answered_.clear();
      now = clock_.Now();
      const bool brisk = now - std::exchange(last_taken_, now) < 2 * kLongestGathering;
      const size_t unanswered = ticket_count_ - to_send_.size() - held_.size();
      gathering_ = brisk ? std::clamp<size_t>(unanswered / 4, 1, kMostGathered) : 1;
      if (gathering_ == 1) return;
    }
    gathering_end_.FireBy(now + kLongestGathering);
  }

  void EndGathering() {
    StreamCall& call = call_;
    {
      Turn turn(lock_);
      if (answered_.size() >= std::exchange(gathering_, 1) || answered_.empty()) return;
      call.PromiseWake();
    }
    call.Wake();
  }

  void OnRoom() {
    StreamCall& call = call_;
    {
      Turn turn(lock_);
      waiting_for_room_ = false;
      if (offering_) return;
      call.PromiseWake();
    }
    call.Wake();
  }

  void DropHeld() {
    for (Ticket* ticket : std::exchange(held_, {})) Destroy(static_cast<StreamTicket&>(*ticket));
  }

  void Destroy(StreamTicket& ticket) {
    tickets_.Remove(ticket);
    --ticket_count_;
    delete &ticket;
  }

  Dispatcher& dispatcher_;
  Allowance& waiting_bytes_;
  StreamCall& call_;
  const CallTerms terms_;
  const Clock& clock_;

  // The transport's thread alone uses these, and it alone makes and destroys tickets.
  bool input_ended_ = false;
  Tickets tickets_;
  size_t ticket_count_ = 0;
  TimePoint last_taken_;
  std::deque<StreamTicket*> to_send_;
  std::deque<Ticket*> held_;  // Read, and not yet offered to a pool.
  Allowance::Share share_;    // For the message whose jobs wait for room.
  StreamCodec codec_;

  alignas(64) TurnLock lock_;
  std::vector<StreamTicket*> answered_ ABSL_GUARDED_BY(lock_);
  size_t gathering_ ABSL_GUARDED_BY(lock_) = 1;  // How many answers wake the transport.
  size_t unsent_bytes_ ABSL_GUARDED_BY(lock_) = 0;
  bool waiting_for_room_ ABSL_GUARDED_BY(lock_) = false;
  bool offering_ ABSL_GUARDED_BY(lock_) = false;  // The transport needs no waking.

  Timer gathering_end_;  // Last, so that it is the first to be destroyed.
};

void StreamTicket::Reply() noexcept { stream_.OnAnswer(*this); }

}  // namespace

std::unique_ptr<StreamExchange> OpenRunStream(Dispatcher& dispatcher, Allowance& waiting_bytes,
                                              Timers& timers, StreamCall& call) {
  return std::make_unique<RunStream>(dispatcher, waiting_bytes, timers, call);
}

}  // namespace sluice

#include "server/api/run_stream.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <deque>
#include <vector>

#include "absl/strings/str_cat.h"
#include "pools/list.h"
#include "pools/turn_lock.h"
#include "server/api/job_fields.h"
#include "server/base/units.h"

// Jobs are read and results written one at a time, through one reused message each. Parsing a whole
// request would build every job twice, and would let a few megabytes of empty jobs take gigabytes
// before they could be counted.
namespace sluice {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr uint32_t Tag(int field, WireFormatLite::WireType type) { return field << 3 | type; }
constexpr uint32_t kJobTag =
    Tag(v1::RunStreamRequest::kJobsFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
constexpr uint32_t kWaitTag =
    Tag(v1::RunStreamRequest::kWaitForRoomFieldNumber, WireFormatLite::WIRETYPE_VARINT);
constexpr uint32_t kResultTag =
    Tag(v1::RunStreamResponse::kResultsFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);

constexpr size_t kFullResponseBytes = size_t{1} << 20;
constexpr size_t kMostUnsentBytes = size_t{8} << 20;

class RunStream;

class StreamTicket final : public Ticket {
 public:
  StreamTicket(RunStream& stream, uint64_t tag) : tag(tag), stream_(stream) {}

  // No less than the job adds to a response, and about what it holds in memory until then.
  size_t weight() const {
    size_t bytes = sizeof(*this) + job.payload.size() + job.result.size();
    for (const auto& [name, value] : job.response_headers) bytes += name.size() + value.size();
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
  RunStream(Dispatcher& dispatcher, StreamCall& call)
      : dispatcher_(dispatcher), call_(call), deadline_(call.deadline()) {}

  bool WantsInput() override {
    Turn turn(lock_);
    return !input_ended_ && !waiting_for_room_ && unsent_bytes_ < kMostUnsentBytes;
  }

  void Receive(absl::string_view message) override {
    if (input_ended_) return;
    std::vector<Ticket*> tickets;
    bool wait_for_room = false;
    if (const absl::Status read = Read(message, tickets, wait_for_room); !read.ok()) {
      for (Ticket* ticket : tickets) Destroy(static_cast<StreamTicket&>(*ticket));
      return Close(Error::From(read));
    }
    if (!wait_for_room) return dispatcher_.Dispatch(tickets);
    {
      Turn turn(lock_);
      waiting_for_room_ = true;
    }
    dispatcher_.DispatchWhenRoom(tickets, [this] { OnRoom(); });
  }

  void EndOfInput() override { input_ended_ = true; }

  std::optional<std::string> TakeOutput() override {
    {
      Turn turn(lock_);
      to_send_.insert(to_send_.end(), answered_.begin(), answered_.end());
      answered_.clear();
    }
    if (to_send_.empty()) return std::nullopt;
    std::string response;
    size_t bytes = 0;
    do {
      StreamTicket& ticket = *to_send_.front();
      to_send_.pop_front();
      bytes += ticket.weight();
      Write(ticket, response);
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
    for (StreamTicket* ticket = tickets_.back(); ticket != nullptr;
         ticket = Tickets::Previous(*ticket)) {
      ticket->Cancel(outcome);
    }
  }

  bool Finished() override {
    if (!input_ended_ || !tickets_.empty()) return false;
    Turn turn(lock_);
    return !waiting_for_room_;
  }

  // From any thread. Only the first of a run of answers wakes the transport.
  void OnAnswer(StreamTicket& ticket) {
    const size_t bytes = ticket.weight();
    StreamCall& call = call_;
    {
      Turn turn(lock_);
      unsent_bytes_ += bytes;
      answered_.push_back(&ticket);
      if (answered_.size() > 1) return;
      call.PromiseWake();
    }
    call.Wake();
  }

 private:
  using Tickets = List<StreamTicket, &StreamTicket::links>;

  void OnRoom() {
    StreamCall& call = call_;
    {
      Turn turn(lock_);
      waiting_for_room_ = false;
      call.PromiseWake();
    }
    call.Wake();
  }

  absl::Status Read(absl::string_view message, std::vector<Ticket*>& tickets, bool& wait_for_room) {
    CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                           static_cast<int>(message.size()));
    for (bool valid = true; valid;) {
      const uint32_t tag = input.ReadTag();
      if (tag == 0) {
        if (input.ConsumedEntireMessage()) return absl::OkStatus();
        valid = false;
      } else if (tag == kWaitTag) {
        valid =
            WireFormatLite::ReadPrimitive<bool, WireFormatLite::TYPE_BOOL>(&input, &wait_for_room);
      } else if (tag != kJobTag) {
        valid = WireFormatLite::SkipField(&input, tag);
      } else if (tickets.size() < kMaxJobsPerMessage) {
        valid = ReadJob(input, message, tickets);
      } else {
        return absl::InvalidArgumentError(absl::StrCat("a message holds more than the limit of ",
                                                       kMaxJobsPerMessage,
                                                       " jobs; none of them ran"));
      }
    }
    return absl::InvalidArgumentError("a message is not a valid RunStreamRequest; none of it ran");
  }

  bool ReadJob(CodedInputStream& input, absl::string_view message, std::vector<Ticket*>& tickets) {
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) return false;
    const char* bytes = message.data() + input.CurrentPosition();
    if (!input.Skip(size) || !job_.ParseFromArray(bytes, size)) return false;
    auto* ticket = new StreamTicket(*this, job_.tag());
    TakeRequest(job_, deadline_, *ticket);
    tickets_.PushBack(*ticket);
    tickets.push_back(ticket);
    return true;
  }

  void Write(StreamTicket& ticket, std::string& response) {
    result_.set_tag(ticket.tag);
    GiveResult(ticket.job, result_);
    if (const Error* error = ticket.job.error.get()) {
      result_.set_code(static_cast<int>(error->code));
      result_.set_message(error->message);
      result_.set_reason(error->reason);
      if (error->retry_after) ToProto(*error->retry_after, result_.mutable_retry_after());
    }
    const auto size = static_cast<uint32_t>(result_.ByteSizeLong());
    const size_t start = response.size();
    response.resize(start + 1 + CodedOutputStream::VarintSize32(size) + size);
    auto* out = reinterpret_cast<uint8_t*>(response.data() + start);
    out = CodedOutputStream::WriteTagToArray(kResultTag, out);
    out = CodedOutputStream::WriteVarint32ToArray(size, out);
    result_.SerializeWithCachedSizesToArray(out);
    ticket.job.result = std::move(*result_.mutable_result());  // To be freed with the ticket.
    result_.Clear();
  }

  void Destroy(StreamTicket& ticket) {
    tickets_.Remove(ticket);
    delete &ticket;
  }

  Dispatcher& dispatcher_;
  StreamCall& call_;
  const TimePoint deadline_;

  // The transport's thread alone uses these, and it alone makes and destroys tickets.
  bool input_ended_ = false;
  Tickets tickets_;
  std::deque<StreamTicket*> to_send_;
  v1::StreamJob job_;
  v1::StreamResult result_;

  alignas(64) TurnLock lock_;
  std::vector<StreamTicket*> answered_ ABSL_GUARDED_BY(lock_);
  size_t unsent_bytes_ ABSL_GUARDED_BY(lock_) = 0;
  bool waiting_for_room_ ABSL_GUARDED_BY(lock_) = false;
};

void StreamTicket::Reply() noexcept { stream_.OnAnswer(*this); }

}  // namespace

std::unique_ptr<StreamExchange> OpenRunStream(Dispatcher& dispatcher, StreamCall& call) {
  return std::make_unique<RunStream>(dispatcher, call);
}

}  // namespace sluice

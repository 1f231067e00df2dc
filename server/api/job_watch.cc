#include "server/api/job_watch.h"

#include <atomic>

#include "server/api/stored_jobs.h"
#include "server/api/too_many.h"
#include "server/backlog/job_id.h"

namespace sluice {
namespace {

// A call's place among the watchers. `hear` may be called after the call has gone, so it must own
// all that it touches.
class Subscription {
 public:
  Subscription(Backlog& backlog, const std::string& id, Caller caller,
               std::function<void(absl::StatusOr<v1::Job>)> hear)
      : watchers_(backlog.watchers()),
        handle_(watchers_.Add(
            SeqOf(id).value_or(0),
            [id, caller = std::move(caller), hear = std::move(hear)](const Watchers::News& news) {
              if (!news.ok()) return hear(news.status());
              const std::optional<v1::Job>& job = *news;
              job && job->id() == id&& MayHandle(caller, job->caller()) ? hear(*job)
                                                                        : hear(NoSuchJob(id));
            })) {}
  ~Subscription() { watchers_.Remove(handle_); }

 private:
  Watchers& watchers_;
  const Watchers::Handle handle_;
};

class WaitJob final : public UnaryExchange {
 public:
  explicit WaitJob(const Backend& backend) : backend_(backend) {}

  Message& request() override { return request_; }

  void Start(UnaryCall& call) override {
    if (backend_.backlog == nullptr) return call.Fail(Error::From(NoStore()));
    share_ = backend_.waiters.Take(1);
    if (!share_) return call.Fail(TooMany("calls that wait", backend_.waiters));
    *unanswered_ = &call;
    subscription_.emplace(*backend_.backlog, request_.id(), call.caller(),
                          [unanswered = unanswered_](absl::StatusOr<v1::Job> job) {
                            if (job.ok() && !IsFinal(job->state())) return;
                            UnaryCall* call = unanswered->exchange(nullptr);
                            if (call == nullptr) return;
                            if (!job.ok()) return call->Fail(Error::From(job.status()));
                            v1::WaitJobResponse response;
                            *response.mutable_job() = *std::move(job);
                            call->Succeed(response);
                          });
  }

  void Cancel(Outcome /*outcome*/) override {
    if (UnaryCall* call = unanswered_->exchange(nullptr)) {
      call->Fail(Error::From(absl::CancelledError()));
    }
  }

 private:
  const Backend& backend_;
  v1::WaitJobRequest request_;
  Allowance::Share share_;
  const std::shared_ptr<std::atomic<UnaryCall*>> unanswered_ =
      std::make_shared<std::atomic<UnaryCall*>>();
  std::optional<Subscription> subscription_;
};

class WatchJob final : public StreamExchange {
 public:
  WatchJob(const Backend& backend, StreamCall& call)
      : backend_(backend), call_(call), mailbox_(std::make_shared<Mailbox>(call)) {}

  bool WantsInput() override { return !subscription_ && !closed_; }
  void Receive(absl::string_view message) override {
    v1::WatchJobRequest request;
    if (closed_ || !request.ParseFromArray(message.data(), static_cast<int>(message.size()))) {
      return EndOfInput();
    }
    if (backend_.backlog == nullptr) return Close(Error::From(NoStore()));
    subscription_.emplace(
        *backend_.backlog, request.id(), call_.caller(),
        [mailbox = mailbox_](absl::StatusOr<v1::Job> job) { mailbox->Put(std::move(job)); });
  }
  void EndOfInput() override {
    Close(Error::From(absl::InvalidArgumentError("expected one WatchJobRequest")));
  }

  std::optional<std::string> TakeOutput() override {
    std::optional<absl::StatusOr<v1::Job>> news = mailbox_->Take();
    if (!news || closed_) return std::nullopt;
    if (!news->ok()) return Close(Error::From(news->status())), std::nullopt;
    v1::Job& job = **news;
    const Seen seen{job.state(), job.attempts(), job.progress(), job.error()};
    if (std::exchange(seen_, seen) == seen) return std::nullopt;
    if (IsFinal(job.state())) End();
    v1::WatchJobResponse response;
    *response.mutable_job() = std::move(job);
    return response.SerializeAsString();
  }

  void Close(Error error) override {
    if (!closed_) error_ = std::move(error);
    End();
  }
  void Cancel(Outcome /*outcome*/) override { Close(Error::From(absl::CancelledError())); }
  bool Finished() override { return closed_; }

 private:
  using Seen = std::tuple<v1::JobState, int, float, std::string>;

  // Holds the latest news only, so a client that reads slowly costs nothing more.
  class Mailbox {
   public:
    explicit Mailbox(StreamCall& call) : call_(&call) {}

    void Put(absl::StatusOr<v1::Job> news) {
      StreamCall* call = nullptr;
      {
        MutexLock lock(mutex_);
        if (call_ == nullptr || std::exchange(news_, std::move(news))) return;
        (call = call_)->PromiseWake();
      }
      call->Wake();
    }
    std::optional<absl::StatusOr<v1::Job>> Take() {
      MutexLock lock(mutex_);
      return std::exchange(news_, std::nullopt);
    }
    void Close() {
      MutexLock lock(mutex_);
      call_ = nullptr;
    }

   private:
    Mutex mutex_;
    StreamCall* call_ ABSL_GUARDED_BY(mutex_);
    std::optional<absl::StatusOr<v1::Job>> news_ ABSL_GUARDED_BY(mutex_);
  };

  void End() {
    closed_ = true;
    mailbox_->Close();
  }

  const Backend& backend_;
  StreamCall& call_;
  const std::shared_ptr<Mailbox> mailbox_;
  std::optional<Subscription> subscription_;
  Seen seen_;
  bool closed_ = false;
};

}  // namespace

std::unique_ptr<UnaryExchange> OpenWaitJob(const Backend& backend) {
  return std::make_unique<WaitJob>(backend);
}

std::unique_ptr<StreamExchange> OpenWatchJob(const Backend& backend, StreamCall& call) {
  return std::make_unique<WatchJob>(backend, call);
}

}  // namespace sluice

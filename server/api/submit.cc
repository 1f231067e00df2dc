#include "server/api/submit.h"

#include "absl/strings/str_cat.h"
#include "server/api/envelope.h"
#include "server/api/job_fields.h"
#include "server/api/stored_jobs.h"
#include "server/backlog/job_id.h"
#include "server/dispatch/checks.h"

namespace sluice {
namespace {

constexpr size_t kStoredOverheadBytes = 128;

struct Draft {
  Job job;
  std::string key;
  TaskTerms terms;
};

// Trace headers are left out, since a client that repeats a call gives it new ones.
std::string ContentOf(const v1::SubmitRequest& request) {
  Headers headers(request.headers().begin(), request.headers().end());
  std::sort(headers.begin(), headers.end());
  const int priority =
      request.priority() == v1::PRIORITY_UNSPECIFIED ? v1::PRIORITY_NORMAL : request.priority();
  return DigestOf({absl::StrCat(priority), Hex(Sha256(request.key())),
                   Hex(Sha256(PackHeaders(headers))), Hex(Sha256(request.payload()))});
}

std::optional<Error> CheckTerms(const v1::SubmitRequest& request) {
  const auto invalid = [](const char* reason, const std::string& message) {
    return Error{absl::StatusCode::kInvalidArgument, reason, message};
  };
  if (request.idempotency_key().size() > kMaxKeyBytes) {
    return invalid("BAD_KEY",
                   absl::StrCat("the idempotency_key is ", request.idempotency_key().size(),
                                " bytes long, and the limit is ", kMaxKeyBytes));
  }
  const Duration delay = FromProto(request.delay());
  if (delay >= Duration::zero() && delay != kForever) return std::nullopt;
  return invalid("BAD_DELAY", "the delay must be between 0 and ten years");
}

// What Submit and SubmitBatch share.
class Submitting : public UnaryExchange {
 protected:
  explicit Submitting(const Backend& backend) : backend_(backend) {}

  void Store(UnaryCall& call, std::span<v1::SubmitRequest* const> requests, bool numbered) {
    if (backend_.backlog == nullptr) return call.Fail(Error::From(NoStore()));
    const std::shared_ptr<const Routes> routes = backend_.dispatcher.routes();
    const CallTerms terms(call);
    submission_.jobs.reserve(requests.size());
    for (v1::SubmitRequest* request : requests) {
      const std::unique_ptr<Error> error = Add(*request, terms, *routes, call.caller());
      if (error == nullptr) continue;
      if (numbered) {
        error->message = absl::StrCat("job ", submission_.jobs.size() + 1, ": ", error->message);
      }
      return call.Fail(*error);
    }
    share_ = backend_.waiting_bytes.Take(
        static_cast<int64_t>(submission_.bytes + requests.size() * sizeof(NewJob)));
    if (!share_) {
      return call.Fail(
          {.code = absl::StatusCode::kResourceExhausted,
           .reason = "STORE_BUSY",
           .message = "jobs come faster than the store can take them, and fill request_memory",
           .retry_after = std::chrono::seconds(1)});
    }
    submission_.done = [this, &call] {
      submission_.refusal ? call.Fail(*submission_.refusal) : Reply(call, submission_.jobs);
    };
    backend_.backlog->Submit(submission_);
  }

 private:
  virtual void Reply(UnaryCall& call, std::span<const NewJob> jobs) = 0;

  std::unique_ptr<Error> Add(v1::SubmitRequest& request, const CallTerms& terms,
                             const Routes& routes, const Caller& caller) {
    if (const auto error = CheckTerms(request)) return std::make_unique<Error>(*error);
    NewJob fresh{.delay = FromProto(request.delay())};
    if (!request.idempotency_key().empty()) {
      fresh.idempotency = DigestOf({caller.name, request.category(), request.idempotency_key()});
      fresh.content = ContentOf(request);
    }
    Draft draft;
    TakeRequest(request, terms, draft);
    const std::shared_ptr<const Route> route = routes.Match(draft.job.category);
    if (auto error = CheckJob(draft.job, draft.key, /*forwarded=*/false, route.get(), caller)) {
      return error;
    }
    const StoredJob& job = fresh.job = {.secret = NewSecret(),
                                        .lane = route->category,
                                        .category = std::move(draft.job.category),
                                        .caller = caller.name,
                                        .key = std::move(draft.key),
                                        .priority = draft.terms.priority,
                                        .headers = PackHeaders(draft.job.headers),
                                        .body = std::move(draft.job.payload)};
    submission_.bytes += kStoredOverheadBytes + job.category.size() + job.key.size() +
                         job.headers.size() + job.body.size();
    submission_.jobs.push_back(std::move(fresh));
    return nullptr;
  }

  const Backend& backend_;
  Submission submission_;
  Allowance::Share share_;
};

class Submit final : public Submitting {
 public:
  explicit Submit(const Backend& backend) : Submitting(backend) {}
  Message& request() override { return request_; }
  void Start(UnaryCall& call) override { Store(call, std::array{&request_}, /*numbered=*/false); }

 private:
  void Reply(UnaryCall& call, std::span<const NewJob> jobs) override {
    v1::SubmitResponse response;
    response.set_id(IdOf(jobs.front().job));
    call.Succeed(response);
  }

  v1::SubmitRequest request_;
};

class SubmitBatch final : public Submitting {
 public:
  explicit SubmitBatch(const Backend& backend) : Submitting(backend) {}
  Message& request() override { return request_; }
  void Start(UnaryCall& call) override {
    auto& jobs = *request_.mutable_jobs();
    if (jobs.size() > kMaxJobsPerBatch) return call.Fail(Error::From(BatchTooLong()));
    Store(call, std::vector<v1::SubmitRequest*>(jobs.pointer_begin(), jobs.pointer_end()),
          /*numbered=*/true);
  }

 private:
  void Reply(UnaryCall& call, std::span<const NewJob> jobs) override {
    v1::SubmitBatchResponse response;
    for (const NewJob& fresh : jobs) response.add_ids(IdOf(fresh.job));
    call.Succeed(response);
  }

  v1::SubmitBatchRequest request_;
};

}  // namespace

std::unique_ptr<UnaryExchange> OpenSubmit(const Backend& backend) {
  return std::make_unique<Submit>(backend);
}

std::unique_ptr<UnaryExchange> OpenSubmitBatch(const Backend& backend) {
  return std::make_unique<SubmitBatch>(backend);
}

}  // namespace sluice

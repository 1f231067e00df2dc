#include "server/http/json_calls.h"

#include <unistd.h>

#include <array>

#include "absl/strings/match.h"
#include "server/api/envelope.h"
#include "server/api/too_many.h"
#include "server/base/own_pool.h"
#include "server/base/status_macros.h"
#include "server/config/json.h"
#include "server/http/json_payload.h"
#include "sluice/wire/v1/status.pb.h"

namespace sluice {
namespace {

constexpr char kJsonType[] = "application/json";

// By gRPC's code, as google/rpc/code.proto gives them.
constexpr std::array<unsigned, 17> kHttpStatuses = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                                                    400, 409, 400, 501, 500, 503, 500, 401};

// Of each of the two kinds. Each holds a descriptor.
int64_t MostCalls() { return std::min<int64_t>(1000, sysconf(_SC_OPEN_MAX) / 8); }

Page JsonPage(unsigned status, const Message& message) {
  return {
      status, Json(message, /*indented=*/false) + "\n", kJsonType, {{"Cache-Control", "no-store"}}};
}

absl::Status PutBack(LiftedPayloads& payloads, const Method& method, Message& request) {
  auto* batch =
      method.is_batch ? static_cast<v1::SubmitBatchRequest&>(request).mutable_jobs() : nullptr;
  for (auto& [index, payload] : payloads.by_job) {
    if (payloads.jobs != (batch != nullptr ? batch->size() : 1))
      return absl::InvalidArgumentError("jobs must be a list of objects");
    Message& job = batch != nullptr ? *batch->Mutable(index) : request;
    const auto* field = job.GetDescriptor()->FindFieldByName("payload");
    if (job.GetReflection()->HasField(job, field))
      return absl::InvalidArgumentError("a job takes one payload");
    job.GetReflection()->SetString(&job, field, std::move(payload));
  }
  return absl::OkStatus();
}

Page Invalid(unsigned status, const auto&... words) {
  return ErrorPage(Error::From(absl::InvalidArgumentError(absl::StrCat(words...))), status);
}

}  // namespace

Page ErrorPage(const Error& error, unsigned status) {
  wire::v1::JsonError json;
  json.set_code(absl::StatusCodeToString(error.code));
  json.set_reason(error.reason);
  json.set_message(error.message);
  json.set_pool(error.pool);
  json.set_final(error.final);
  if (error.retry_after) ToProto(*error.retry_after, json.mutable_retry_after());
  Page page = JsonPage(status != 0 ? status : kHttpStatuses.at(Index(error.code)), json);
  if (error.retry_after)
    page.headers["Retry-After"] =
        absl::StrCat(std::chrono::ceil<std::chrono::seconds>(*error.retry_after).count());
  if (error.code == absl::StatusCode::kUnauthenticated) page.headers["WWW-Authenticate"] = "Bearer";
  return page;
}

absl::StatusOr<std::shared_ptr<const Caller>> JsonCalls::Admit(const Method& method,
                                                               const HttpRequest& request) const {
  const auto names = [&] { return request.certificate_names; };
  return api_.gate.Admit(method.rule, {request.Header("authorization"), names});
}

class JsonCalls::JsonCall final : public HttpExchange,
                                  public UnaryCall,
                                  public std::enable_shared_from_this<JsonCall> {
 public:
  JsonCall(JsonCalls& calls, const Method& method, HttpRequest request, Allowance::Share bytes)
      : calls_(calls),
        method_(method),
        request_(std::move(request)),

        bytes_(std::move(bytes)) {}

  void Start(std::string body, std::function<void(Page)> reply) override {
    reply_ = std::move(reply);
    Allowance& places = method_.carries_jobs ? calls_.job_calls_ : calls_.other_calls_;
    place_ = places.Take(1);
    if (!place_) return reply_(ErrorPage(TooMany("JSON calls under way", places)));
    {
      MutexLock lock(calls_.mutex_);
      calls_.started_.insert(shared_from_this());
    }
    body_ = std::move(body);
    OnOwnThread(&JsonCall::Begin);
  }
  void Cancel() override { OnOwnThread(&JsonCall::Stop); }

  const Caller& caller() const override { return *caller_; }
  std::string peer() const override { return request_.peer; }
  TimePoint deadline() const override { return kNever; }
  std::optional<absl::string_view> Metadata(absl::string_view name) const override {
    return request_.Header(name);
  }
  void Succeed(const Message& response) override { Reply(JsonPage(200, response)); }
  void Fail(const Error& error) override { Reply(ErrorPage(error)); }

 private:
  void OnOwnThread(void (JsonCall::*step)()) {
    Async(method_.carries_jobs ? *calls_.job_thread_ : *calls_.other_thread_,
          [self = shared_from_this(), step] { ((*self).*step)(); }, {.forced = true});
  }

  absl::Status Parse(Message& request) {
    SLUICE_ASSIGN_OR_RETURN(payloads, method_.has_payloads() ? LiftPayloads(body_, method_.is_batch)
                                                             : LiftedPayloads());
    SLUICE_ASSIGN_OR_RETURN(wire, WireFromJson(*request.GetDescriptor(),
                                               body_.empty() ? "{}" : std::exchange(body_, {})));
    if (wire.size() > EnvelopeLimit(method_)) {
      google::protobuf::io::CodedInputStream fields(reinterpret_cast<const uint8_t*>(wire.data()),
                                                    static_cast<int>(wire.size()));
      SLUICE_RETURN_IF_ERROR(CheckEnvelope(fields, method_));
    }
    if (!request.ParseFromString(wire))
      return absl::InvalidArgumentError("the request's text must be UTF-8");
    return PutBack(payloads, method_, request);
  }

  void Begin() {
    auto caller = calls_.Admit(method_, request_);  // Again, since the body may have been slow.
    if (!caller.ok()) return Fail(Error::From(caller.status()));
    caller_ = *std::move(caller);
    std::unique_ptr<UnaryExchange> exchange = method_.open_unary();
    const absl::Status parsed = Parse(exchange->request());
    bytes_ = {};
    if (!parsed.ok()) return Fail(Error::From(parsed));
    exchange_ = std::move(exchange);
    exchange_->Start(*this);
  }
  void Stop() {
    if (exchange_ != nullptr) exchange_->Cancel(Outcome::kCancelled);
  }
  void Reply(Page page) {
    reply_(std::move(page));
    OnOwnThread(&JsonCall::End);
  }
  void End() {
    exchange_.reset();
    place_ = {};
    MutexLock lock(calls_.mutex_);
    calls_.started_.erase(shared_from_this());
    calls_.ended_.notify_one();
  }

  JsonCalls& calls_;
  const Method& method_;
  const HttpRequest request_;
  std::shared_ptr<const Caller> caller_;
  Allowance::Share bytes_;
  Allowance::Share place_;
  std::string body_;
  std::function<void(Page)> reply_;
  std::unique_ptr<UnaryExchange> exchange_;
};

JsonCalls::JsonCalls(const Api& api, const Config& config, Timers& timers)
    : api_(api),
      largest_job_body_((config.LargestPayload() + kPayloadHeadroom) / 3 * 4),  // In base64.
      body_bytes_(config.limits.request_memory),
      job_calls_(MostCalls()),
      other_calls_(MostCalls()),
      job_thread_(MakeOwnPool("json-jobs", timers, 1, kNoCountLimit)),
      other_thread_(MakeOwnPool("json", timers, 1, kNoCountLimit)) {}

JsonCalls::~JsonCalls() {
  std::set<std::shared_ptr<JsonCall>> left;
  {
    MutexLock lock(mutex_);
    left = started_;
  }
  for (const auto& call : left) call->Cancel();
  {
    MutexLock lock(mutex_);
    while (!started_.empty()) mutex_.Wait(ended_);
  }
  for (Pool* thread : {job_thread_.get(), other_thread_.get()}) {
    thread->Shutdown();
    thread->AwaitTermination();
  }
}

const Method* JsonCalls::Find(const std::string& path) const {
  for (const Method& method : api_.methods) {
    if (method.path == path) return &method;
  }
  return nullptr;
}

HttpAnswer JsonCalls::Answer(const Method& method, HttpRequest request) {
  if (!method.open_unary)
    return ErrorPage(
        Error::From(absl::UnimplementedError("this method streams, so call it over gRPC")));
  if (request.method != "POST") {
    Page page = Invalid(405, "call a method with POST");
    page.headers["Allow"] = "POST";
    return page;
  }
  // A page of another site cannot send this type without asking, and is never given leave.
  if (!absl::StartsWithIgnoreCase(request.Header("content-type").value_or(""), kJsonType)) {
    return Invalid(415, "the Content-Type must be application/json, as with curl --json");
  }
  if (const auto caller = Admit(method, request); !caller.ok())
    return ErrorPage(Error::From(caller.status()));

  if (!request.body_size) return Invalid(411, "the request needs a Content-Length");
  const uint64_t limit = method.has_payloads() ? largest_job_body_ : kMaxOtherRequestBytes;
  if (*request.body_size > limit)
    return Invalid(413, "the body is over the limit of ", FormatBytes(static_cast<int64_t>(limit)));
  // The others are small, and must get through whatever the jobs hold.
  Allowance::Share bytes =
      body_bytes_.Take(method.has_payloads() ? static_cast<int64_t>(*request.body_size) : 0);
  if (!bytes) return ErrorPage(TooMany("bytes of JSON on their way in", body_bytes_));
  return std::make_shared<JsonCall>(*this, method, std::move(request), std::move(bytes));
}

}  // namespace sluice

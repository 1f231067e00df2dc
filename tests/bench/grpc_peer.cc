// Echo servers for JobService with no limits, routing or metrics. Each prints its port.
//
//   grpc_peer sync    gRPC's stock synchronous server: the peer for Run and the limit for RunStream
//   grpc_peer queue   a completion queue that feeds a plain two-thread pool: the limit for Run
//   grpc_peer any     a completion queue that echoes any unary method: the service behind a proxy

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>

#include <condition_variable>
#include <deque>
#include <iostream>
#include <mutex>
#include <optional>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "sluice/v1/jobs.grpc.pb.h"

namespace sluice::v1 {
namespace {

class SyncEcho final : public JobService::Service {
  grpc::Status Run(grpc::ServerContext* /*context*/, const RunRequest* request,
                   RunResponse* response) override {
    response->set_result(request->payload());
    return grpc::Status::OK;
  }

  grpc::Status RunStream(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<RunStreamResponse, RunStreamRequest>* stream) override {
    RunStreamRequest request;
    RunStreamResponse response;
    while (stream->Read(&request)) {
      response.Clear();
      for (StreamJob& job : *request.mutable_jobs()) {
        StreamResult& result = *response.add_results();
        result.set_tag(job.tag());
        result.mutable_result()->swap(*job.mutable_payload());
      }
      stream->Write(response);
    }
    return grpc::Status::OK;
  }
};

class QueueEcho {
 public:
  explicit QueueEcho(grpc::ServerBuilder& builder) : queue_(builder.AddCompletionQueue()) {
    builder.RegisterService(&service_);
  }

  void Serve() {
    for (int i = 0; i < 2; ++i) std::thread([this] { Work(); }).detach();
    for (int i = 0; i < 128; ++i) Await();
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
      auto* call = static_cast<Call*>(tag);
      if (std::exchange(call->arrived, true)) {
        delete call;
        continue;
      }
      Await();
      {
        const std::lock_guard lock(mutex_);
        waiting_.push_back(call);
      }
      arrived_.notify_one();
    }
  }

 private:
  struct Call {
    grpc::ServerContext context;
    RunRequest request;
    grpc::ServerAsyncResponseWriter<RunResponse> responder{&context};
    bool arrived = false;
  };

  void Await() {
    auto* call = new Call;
    service_.RequestRun(&call->context, &call->request, &call->responder, queue_.get(),
                        queue_.get(), call);
  }

  [[noreturn]] void Work() {
    while (true) {
      std::unique_lock lock(mutex_);
      arrived_.wait(lock, [this] { return !waiting_.empty(); });
      Call* call = waiting_.front();
      waiting_.pop_front();
      lock.unlock();
      RunResponse response;
      response.mutable_result()->swap(*call->request.mutable_payload());
      call->responder.Finish(response, grpc::Status::OK, call);
    }
  }

  JobService::AsyncService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Call*> waiting_;
};

class AnyEcho {
 public:
  explicit AnyEcho(grpc::ServerBuilder& builder) : queue_(builder.AddCompletionQueue()) {
    builder.RegisterAsyncGenericService(&service_);
  }

  void Serve() {
    for (int i = 0; i < 128; ++i) Await();
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
      auto* call = static_cast<Call*>(tag);
      if (++call->events == 1) {
        Await();
        if (call->context.method().ends_with("/Hang")) continue;  // It is never answered.
        call->stream.Read(&call->message, call);
      } else if (call->events == 2 && ok) {
        call->stream.WriteAndFinish(call->message, {}, grpc::Status::OK, call);
      } else {
        delete call;
      }
    }
  }

 private:
  struct Call {
    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter stream{&context};
    grpc::ByteBuffer message;
    int events = 0;
  };

  void Await() {
    auto* call = new Call;
    service_.RequestCall(&call->context, &call->stream, queue_.get(), queue_.get(), call);
  }

  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
};

}  // namespace
}  // namespace sluice::v1

int main(int argc, char** argv) {
  // The peers get the same library settings for speed as sluice gives itself.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);

  sluice::v1::SyncEcho sync;
  std::optional<sluice::v1::QueueEcho> queue;
  std::optional<sluice::v1::AnyEcho> any;
  const std::string kind = argc == 2 ? argv[1] : "";
  if (kind == "queue") {
    queue.emplace(builder);
  } else if (kind == "any") {
    any.emplace(builder);
  } else {
    builder.RegisterService(&sync);
  }
  const auto server = builder.BuildAndStart();
  std::cout << port << std::endl;
  if (any) any->Serve();
  queue ? queue->Serve() : server->Wait();
}

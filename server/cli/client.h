#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "pools/clock.h"
#include "sluice/v1/jobs.pb.h"

// All the gRPC that the commands need, kept behind plain types because its headers compile slowly.
namespace grpc {
class Channel;
}

namespace sluice::cli {

struct ClientOptions {
  bool uses_tls() const { return tls || !tls_ca.empty() || !tls_cert.empty() || !tls_name.empty(); }

  std::string address = "127.0.0.1:50051";
  std::string token;
  bool tls = false;
  // As PEM.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_name;
};

// One RunStream call. One thread may write while another reads.
class JobStream {
 public:
  virtual ~JobStream() = default;

  // False when the call is over.
  virtual bool Write(const v1::RunStreamRequest& request) = 0;
  virtual bool Read(v1::RunStreamResponse& response) = 0;
  virtual void WritesDone() = 0;
  // From any thread.
  virtual void Cancel() = 0;
  // Once Read has returned false, and nothing is being written.
  virtual absl::Status Finish() = 0;
};

// Many Run calls in flight. One thread may start them while another takes their ends.
class RunCalls {
 public:
  struct Ended {
    TimePoint label;
    absl::Status status;
  };

  virtual ~RunCalls() = default;
  virtual void Start(TimePoint label, Duration deadline) = 0;
  // The next call to end. None if `until` comes first.
  virtual std::optional<Ended> Next(TimePoint until) = 0;
};

// A connection of its own to a server, through no proxy.
class Client {
 public:
  static constexpr Duration kAdminDeadline = std::chrono::seconds(10);

  explicit Client(const ClientOptions& options);

  // `method` is such as "sluice.v1.JobService/Run".
  absl::Status Call(const std::string& method, const google::protobuf::Message& request,
                    google::protobuf::Message& response, Duration deadline = kAdminDeadline);
  // For a method with a stream of replies. `take` is called each time that `response` holds one.
  absl::Status Watch(const std::string& method, const google::protobuf::Message& request,
                     google::protobuf::Message& response, Duration deadline,
                     absl::FunctionRef<void()> take);
  std::unique_ptr<JobStream> OpenStream(Duration deadline);
  // Calls that each send `request`, spread over this client's connection and `more` others.
  std::unique_ptr<RunCalls> OpenRunCalls(const v1::RunRequest& request, int more);

 private:
  const ClientOptions options_;
  const std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace sluice::cli

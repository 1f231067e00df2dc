// Runs one job, and retries while its pool is full.
// Usage: client ADDRESS CATEGORY PAYLOAD

#include <grpcpp/grpcpp.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include "sluice/v1/jobs.grpc.pb.h"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  std::ostringstream policy;
  policy << std::ifstream(SERVICE_CONFIG).rdbuf();
  grpc::ChannelArguments arguments;
  arguments.SetServiceConfigJSON(policy.str());
  const auto jobs = sluice::v1::JobService::NewStub(
      grpc::CreateCustomChannel(argv[1], grpc::InsecureChannelCredentials(), arguments));

  sluice::v1::RunRequest request;
  request.set_category(argv[2]);
  request.set_payload(argv[3]);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
  sluice::v1::RunResponse reply;
  const grpc::Status status = jobs->Run(&context, request, &reply);
  std::cout << reply.result();
  if (!status.ok()) std::cerr << status.error_code() << ": " << status.error_message() << '\n';
  return status.ok() ? 0 : 1;
}

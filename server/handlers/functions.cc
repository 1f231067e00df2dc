#include "server/handlers/functions.h"

#include "server/handlers/handler.h"

namespace sluice {
namespace {

class FunctionHandler final : public Handler {
 public:
  explicit FunctionHandler(const Functions::Batched& function) : function_(function) {}
  void Run(std::span<Job* const> jobs, Deliver /*deliver*/) override { function_(jobs); }

 private:
  const Functions::Batched& function_;
};

}  // namespace

Functions& Functions::Add(const std::string& name, Single function) {
  entries_[name] = {[function = std::move(function)](std::span<Job* const> jobs) {
    Job& job = *jobs.front();
    const auto context = std::make_shared<Context>(job.headers);
    const ContextScope scope(context);
    function(job);
    for (auto& header : context->response_headers()) {
      job.response_headers.push_back(std::move(header));
    }
  }};
  return *this;
}

Functions& Functions::AddBatched(const std::string& name, Batched function) {
  entries_[name] = {std::move(function), /*takes_batches=*/true};
  return *this;
}

std::map<std::string, bool> Functions::Names() const {
  std::map<std::string, bool> names;
  for (const auto& [name, entry] : entries_) names[name] = entry.takes_batches;
  return names;
}

std::unique_ptr<Handler> Functions::MakeHandler(const std::string& name) const {
  return std::make_unique<FunctionHandler>(entries_.at(name).function);
}

}  // namespace sluice

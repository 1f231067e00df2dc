#include "server/app/handler_factory.h"

#include "server/handlers/builtins.h"
#include "server/handlers/command.h"
#include "server/handlers/http.h"
#include "server/handlers/worker.h"
#include "server/rpc/make_upstream.h"

namespace sluice {

absl::StatusOr<std::unique_ptr<Handler>> HandlerFactory::Make(const std::string& name,
                                                              const CategoryConfig& category) {
  const HandlerConfig* handler = &category.handler;
  if (const auto* builtin = std::get_if<Builtin>(handler)) return MakeBuiltin(*builtin);
  if (const auto* command = std::get_if<CommandConfig>(handler)) {
    return MakeCommand(*command, category.max_payload, watchdog_);
  }
  if (const auto* http = std::get_if<HttpConfig>(handler)) {
    return MakeHttp(*http, category.max_payload);
  }
  if (const auto* grpc = std::get_if<GrpcConfig>(handler)) {
    return MakeUpstream(*grpc, category.max_payload);
  }
  if (const auto* function = std::get_if<FunctionConfig>(handler)) {
    return functions_.MakeHandler(function->name);
  }
  return MakeWorkers(name, category, watchdog_, abort_.get_token());
}

}  // namespace sluice

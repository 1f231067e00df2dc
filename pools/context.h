#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "pools/mutex.h"

namespace sluice {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The headers of one request, and those that travel back with its answer.
//
// A context follows work from thread to thread. A task takes the context of the thread that
// submits it, and has it while it runs and in its callbacks. So do the tasks that it submits or
// schedules in turn. Any thread may use a context.
class Context {
 public:
  explicit Context(Headers headers) : headers_(std::move(headers)) {}

  // The calling thread's context. Null if it has none.
  static std::shared_ptr<Context> Current() { return current_ == nullptr ? nullptr : *current_; }

  const Headers& headers() const { return headers_; }
  std::optional<absl::string_view> Header(absl::string_view name) const;

  // A later value replaces an earlier one of the same name.
  void SetResponseHeader(std::string name, std::string value);
  Headers response_headers() const;

 private:
  friend class ContextScope;

  static inline thread_local const std::shared_ptr<Context>* current_ = nullptr;

  const Headers headers_;
  mutable Mutex mutex_;
  Headers response_headers_ ABSL_GUARDED_BY(mutex_);
};

// Gives the calling thread a context, or none, until the end of a scope.
class ContextScope {
 public:
  explicit ContextScope(std::shared_ptr<Context> context)
      : context_(std::move(context)), outer_(std::exchange(Context::current_, &context_)) {}
  ~ContextScope() { Context::current_ = outer_; }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  const std::shared_ptr<Context> context_;
  const std::shared_ptr<Context>* const outer_;
};

}  // namespace sluice

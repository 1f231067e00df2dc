#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/base/text.h"

namespace sluice {

enum class Role : uint8_t { kSubmit, kRead, kAdmin };
inline constexpr auto kRoleNames = std::to_array<absl::string_view>({"submit", "read", "admin"});

inline constexpr char kAnonymous[] = "anonymous";
inline constexpr char kScheduleCaller[] = "schedule";
// Who the history says made a change that no caller asked for.
inline constexpr char kServerCaller[] = "sluice";
inline constexpr char kSignalCaller[] = "SIGHUP";

// Who is calling, and what they may do.
struct Caller {
  bool MayUse(absl::string_view category) const {
    const auto covers = [&](const std::string& pattern) {
      return MatchesPrefix(pattern, category);
    };
    return !categories || std::any_of(categories->begin(), categories->end(), covers);
  }
  bool operator==(const Caller&) const = default;

  std::string name;
  std::set<Role> roles;
  std::optional<std::vector<std::string>> categories;  // Names and `prefix*`. None is all.
};

// Where jobs come from. It outlives them.
class Origin {
 public:
  virtual const Caller& caller() const = 0;
  // Such as ipv4:10.0.0.7:41000. It is made on each call, so ask only when it matters.
  virtual std::string peer() const = 0;

 protected:
  ~Origin() = default;
};

}  // namespace sluice

#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>

#include "absl/strings/string_view.h"

namespace sluice {

enum class Role : uint8_t { kSubmit, kRead, kAdmin };
inline constexpr auto kRoleNames = std::to_array<absl::string_view>({"submit", "read", "admin"});

inline constexpr char kAnonymous[] = "anonymous";
inline constexpr char kScheduleCaller[] = "schedule";

// Who is calling, and what they may do.
struct Caller {
  std::string name;
  std::set<Role> roles;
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

#pragma once

#include <string>
#include <vector>

namespace sluice {

inline constexpr size_t kMaxConfigBytes = size_t{1} << 20;
inline constexpr size_t kMaxConfigDepth = 16;
// With aliases expanded, so that a small file cannot ask for gigabytes.
inline constexpr size_t kMaxExpandedConfigBytes = size_t{64} << 20;

// A YAML value with aliases and merge keys resolved.
struct Node {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  int line = 0;     // From 1. In a map, the line of the key.
  std::string key;  // In a map.
  std::string text;
  std::vector<Node> children;
};

struct Problem {
  int line = 0;  // 0 if it belongs to no line.
  std::string message;
};

// Parses one YAML document, adding what is wrong with it to `problems`. Text that cannot be
// parsed at all gives a null node.
Node ParseYaml(const std::string& text, std::vector<Problem>& problems);

}  // namespace sluice

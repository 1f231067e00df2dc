#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pools/clock.h"
#include "server/config/yaml.h"

namespace sluice {

// Turns nodes into values. What is wrong becomes a problem and reading goes on, so that one pass
// finds every mistake. A method that finds a problem returns nothing, or an empty value.
class Reader {
 public:
  struct Field {
    absl::string_view key;
    std::function<void(const Node&)> read;
  };

  // Relative paths are taken from `directory`.
  Reader(std::vector<Problem>& problems, std::filesystem::path directory, int processors)
      : problems_(problems), directory_(std::move(directory)), processors_(processors) {}

  const std::filesystem::path& directory() const { return directory_; }
  int processors() const { return processors_; }
  void set_processors(int processors) { processors_ = processors; }
  size_t problem_count() const { return problems_.size(); }

  void Report(const Node& node, absl::string_view message);
  void Check(const Node& node, const absl::Status& status) {
    if (!status.ok()) Report(node, status.message());
  }
  // For the name of a pool, a schedule or the like.
  void CheckName(const Node& node, const std::string& name);
  // False if a section holds more than `limit`.
  bool CheckCount(const Node& section, size_t count, size_t limit);

  // A key with nothing after it counts as an empty map or list.
  std::span<const Node> Entries(const Node& map);
  std::span<const Node> Items(const Node& list, absl::string_view example);
  // Reads each entry with the field of its key, in the order of `fields`. Keys that start with
  // `x-` are passed over, so that they can hold anchors.
  void Fields(const Node& map, const std::vector<Field>& fields);

  std::optional<std::string> Text(const Node& node);
  std::optional<bool> Flag(const Node& node);
  std::optional<int> Integer(const Node& node, int low, int high);
  // A whole number, or a map with `per_cpu`, `plus`, `at_least` and `at_most`.
  std::optional<int> Count(const Node& node);
  std::optional<Duration> Time(const Node& node);
  std::optional<int64_t> Bytes(const Node& node);
  std::optional<std::filesystem::path> Path(const Node& node);

  // The enumerator whose name the node holds.
  template <typename Enum>
  std::optional<Enum> Choice(const Node& node, std::span<const absl::string_view> names) {
    const std::optional<size_t> index = IndexOf(node, names);
    return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
  }

  // The node's text through `parse`, which returns an absl::StatusOr.
  template <typename T>
  std::optional<T> Parsed(const Node& node, absl::StatusOr<T> (*parse)(absl::string_view)) {
    const std::optional<std::string> text = Text(node);
    if (!text) return std::nullopt;
    absl::StatusOr<T> value = parse(*text);
    if (value.ok()) return *std::move(value);
    Report(node, value.status().message());
    return std::nullopt;
  }

 private:
  std::optional<size_t> IndexOf(const Node& node, std::span<const absl::string_view> names);

  std::vector<Problem>& problems_;
  const std::filesystem::path directory_;
  int processors_;
};

// Sets `target` if there is a value.
template <typename Target, typename Value>
void Assign(Target& target, std::optional<Value> value) {
  if (value) target = *std::move(value);
}

}  // namespace sluice

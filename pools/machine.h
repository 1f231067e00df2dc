#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace sluice {

// How many processors this process may use: those in its affinity mask, or its cgroup's CPU quota
// if that is less.
int AvailableProcessors();

// The tightest CPU quota on this process's cgroup and the groups above it, in processors, rounded
// up. It knows cgroup versions 1 and 2. `root` holds `proc` and `sys`.
std::optional<int> CgroupProcessors(const std::filesystem::path& root = "/");

// The bytes that it may use: the machine's, or its cgroup's limit or its own if that is less.
int64_t AvailableMemory();
std::optional<int64_t> CgroupMemory(const std::filesystem::path& root = "/");

}  // namespace sluice

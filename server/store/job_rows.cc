#include "server/store/job_rows.h"

#include <endian.h>

#include <cstring>

namespace sluice {

std::string PackNumbers(std::span<const int64_t> numbers) {
  std::string bytes;
  bytes.reserve(numbers.size_bytes());
  for (const int64_t number : numbers) {
    const uint64_t packed = htole64(number);
    bytes.append(reinterpret_cast<const char*>(&packed), sizeof(packed));
  }
  return bytes;
}

void UnpackNumbers(absl::string_view bytes, std::vector<int64_t>& numbers) {
  for (uint64_t packed = 0; bytes.size() >= sizeof(packed); bytes.remove_prefix(sizeof(packed))) {
    std::memcpy(&packed, bytes.data(), sizeof(packed));
    numbers.push_back(static_cast<int64_t>(le64toh(packed)));
  }
}

std::string PackClaim(std::span<const StoredJob> jobs) {
  std::vector<int64_t> pairs;
  for (const StoredJob& job : jobs) pairs.insert(pairs.end(), {job.seq, job.fence});
  return PackNumbers(pairs);
}

JobPage PageOf(std::vector<StoredJob> jobs, int64_t from, bool upwards, size_t limit) {
  std::erase_if(jobs, [&](const auto& job) { return upwards ? job.seq <= from : job.seq >= from; });
  if (!upwards) std::reverse(jobs.begin(), jobs.end());
  if (jobs.size() < limit) return {std::move(jobs)};
  jobs.resize(limit);
  const int64_t next = jobs.back().seq;
  return {std::move(jobs), next};
}

}  // namespace sluice

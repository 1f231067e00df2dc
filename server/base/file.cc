#include "server/base/file.h"

#include <cstdio>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  if (absl::StrContains(path, "-----BEGIN")) {
    return absl::InvalidArgumentError("expected the name of a PEM file, and not its text");
  }
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  std::string text(limit + 1, '\0');
  if (file != nullptr) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (file == nullptr || std::ferror(file.get()) != 0) {
    const std::string cause = ErrnoText(errno);
    return absl::InvalidArgumentError(absl::StrCat("cannot read ", Quote(path), ": ", cause));
  }
  if (text.size() > limit) {
    return absl::InvalidArgumentError(absl::StrCat(CleanText(path),
                                                   ": the file is larger than the limit of ",
                                                   FormatBytes(static_cast<int64_t>(limit))));
  }
  return text;
}

}  // namespace sluice

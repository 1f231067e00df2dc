#include "server/cli/input.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/output.h"
#include "server/job/limits.h"

namespace sluice::cli {

absl::StatusOr<bool> ReadMoreInput(std::string& pending) {
  if (std::ssize(pending) > kHighestMaxPayload) {
    return absl::InvalidArgumentError(
        "the payload is over the limit: no category takes more than " +
        FormatBytes(kHighestMaxPayload));
  }
  std::array<char, size_t{64} << 10> piece;
  const ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, piece.data(), piece.size()));
  if (size < 0) {
    return absl::InvalidArgumentError("cannot read standard input: " + ErrnoText(errno));
  }
  pending.append(piece.data(), size);
  return size > 0;
}

bool InputIsReady() {
  pollfd input{STDIN_FILENO, POLLIN};
  return poll(&input, 1, 0) > 0;
}

absl::StatusOr<std::string> ReadWholeInput() {
  if (isatty(STDIN_FILENO) != 0) Complain("type the payload, then Ctrl-D");
  for (std::string payload;;) {
    SLUICE_ASSIGN_OR_RETURN(more, ReadMoreInput(payload));
    if (!more) return payload;
  }
}

}  // namespace sluice::cli

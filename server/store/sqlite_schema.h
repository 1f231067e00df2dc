#pragma once

#include "absl/status/status.h"
#include "server/store/sqlite.h"

namespace sluice {

// Sets the connection up for durable writes, and makes or migrates the tables.
absl::Status BringToCurrentFormat(Sqlite& database);

}  // namespace sluice

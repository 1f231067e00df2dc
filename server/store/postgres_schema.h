#pragma once

#include "server/store/postgres.h"

namespace sluice {

// The database's clock, as a stored time.
#define SLUICE_DATABASE_TIME "(extract(epoch FROM clock_timestamp()) * 1000000000)::bigint"

// The first halves of the keys of our advisory locks.
enum class LockSpace { kFormat = 0x736c6300, kIdempotency, kOrder };

// Makes or migrates the tables in the current schema. Servers may call it at the same time.
// FAILED_PRECONDITION if they are from a newer version.
absl::Status BringToCurrentFormat(Postgres& database);

}  // namespace sluice

#pragma once

#include <vector>

#include "server/advice/record.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

// How many seconds of a record a chart shows.
int64_t ChartSpan(int64_t last_tick);

// What is wrong with a pool, if anything, and its recent figures.
v1::PoolLoad Diagnose(const Record& record);
bool IsWorse(const v1::PoolLoad& a, const v1::PoolLoad& b);

std::vector<v1::Series> SeriesOf(const Record& record);

}  // namespace sluice

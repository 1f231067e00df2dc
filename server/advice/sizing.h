#pragma once

#include "server/advice/record.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

struct SizingTerms {
  Duration wait_target{};
  int processors = 1;
  int replicas = 1;  // They share the backlog.
};

// The fewest threads with which 95% of jobs wait no longer than `wait`, if jobs arrive at random.
// `load` is jobs a second times `run`, their mean seconds; `spread` is the variance of those over
// the square of the mean. It is Erlang's formula C, with Allen and Cunneen's correction for the
// spread.
int ThreadsNeeded(double load, double run, double spread, double wait, int64_t queue_size);

// For the latest stretch in which the pool had work. `options` are those that it has now.
v1::Advice Advise(const Record& record, const PoolOptions& options, const SizingTerms& terms);

}  // namespace sluice

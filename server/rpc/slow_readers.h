#pragma once

#include <cstdint>

#include "pools/list.h"
#include "pools/mutex.h"
#include "pools/timers.h"

namespace sluice {

// Bounds the memory of replies that clients have not taken. While there is more than the limit,
// it cancels the calls whose write has waited longest. Any thread may use it.
class SlowReaders {
 public:
  // A call that is writing. Its methods are called on another thread, until Remove returns.
  class Writer {
   public:
    virtual size_t unsent_bytes() = 0;
    virtual void Abandon() = 0;

   protected:
    ~Writer() = default;

   private:
    friend class SlowReaders;
    ListLinks<Writer> links_;
    TimePoint since_;
  };

  SlowReaders(Timers& timers, int64_t limit)
      : clock_(timers.clock()), limit_(limit), alarm_(timers, [this] { Check(); }) {}

  void Add(Writer& writer);
  void Remove(Writer& writer);

 private:
  using Writers = List<Writer, &Writer::links_>;

  void Check();

  const Clock& clock_;
  const int64_t limit_;

  Mutex mutex_;
  Writers writers_ ABSL_GUARDED_BY(mutex_);
  bool alarm_set_ ABSL_GUARDED_BY(mutex_) = false;

  Timer alarm_;
};

}  // namespace sluice

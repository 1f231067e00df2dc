#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace sluice {

// A limited amount that threads take from and give back.
class Allowance {
 public:
  // Gives back what it holds when it is destroyed or assigned to.
  class Share {
   public:
    Share() = default;
    Share(Share&& other) noexcept
        : from_(std::exchange(other.from_, nullptr)), amount_(other.amount_) {}
    Share& operator=(Share other) noexcept {
      std::swap(from_, other.from_);
      std::swap(amount_, other.amount_);
      return *this;
    }
    ~Share() {
      if (from_ != nullptr) from_->taken_ -= amount_;
    }

    explicit operator bool() const { return from_ != nullptr; }

   private:
    friend class Allowance;
    Share(Allowance* from, int64_t amount) : from_(from), amount_(amount) {}

    Allowance* from_ = nullptr;
    int64_t amount_ = 0;
  };

  explicit Allowance(int64_t limit) : limit_(limit) {}

  int64_t limit() const { return limit_; }
  // An empty share if there is not enough left. The only taker always gets what it asks for.
  Share Take(int64_t amount) {
    const int64_t before = taken_.fetch_add(amount);
    Share share(this, amount);
    if (before > 0 && before + amount > limit_) return {};
    return share;
  }

 private:
  const int64_t limit_;
  std::atomic<int64_t> taken_ = 0;
};

}  // namespace sluice

#pragma once

#include <utility>

namespace sluice {

template <typename T>
struct ListLinks {
  T* previous = nullptr;
  T* next = nullptr;
};

// A doubly linked list threaded through its items' `Links` member. It owns nothing, never
// allocates, and does everything in constant time. An item is in one list per member at most.
template <typename T, ListLinks<T> T::*Links>
class List {
 public:
  List() = default;
  List(List&& other) noexcept
      : front_(std::exchange(other.front_, nullptr)), back_(std::exchange(other.back_, nullptr)) {}

  List& operator=(List&& other) noexcept {
    std::swap(front_, other.front_);
    std::swap(back_, other.back_);
    return *this;
  }

  bool empty() const { return front_ == nullptr; }
  T* front() const { return front_; }
  T* back() const { return back_; }
  static T* Next(const T& item) { return (item.*Links).next; }
  static T* Previous(const T& item) { return (item.*Links).previous; }

  void PushBack(T& item) {
    item.*Links = {.previous = back_, .next = nullptr};
    (back_ != nullptr ? (back_->*Links).next : front_) = &item;
    back_ = &item;
  }

  // Moves all of `other` to the back.
  void Append(List other) {
    if (other.empty()) return;
    (other.front_->*Links).previous = back_;
    (back_ != nullptr ? (back_->*Links).next : front_) = other.front_;
    back_ = other.back_;
  }

  void Remove(T& item) {
    const auto [previous, next] = item.*Links;
    (previous != nullptr ? (previous->*Links).next : front_) = next;
    (next != nullptr ? (next->*Links).previous : back_) = previous;
  }

  // Null when the list is empty.
  T* PopFront() {
    T* item = front_;
    if (item != nullptr) Remove(*item);
    return item;
  }

 private:
  T* front_ = nullptr;
  T* back_ = nullptr;
};

}  // namespace sluice

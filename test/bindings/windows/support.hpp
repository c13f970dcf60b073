#pragma once

#include <algorithm>

#include "lib/shape.hpp"
#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {

/// Whose memory a window has.
enum class Maker : std::uint8_t { mpi, program };

/// A window of `count` elements on this rank, whose errors return. All ranks have filled theirs when it is made.
template <class T>
class OwnWindow {
 public:
  explicit OwnWindow(std::size_t count, T value = {}, MPI_Comm comm = MPI_COMM_WORLD, Maker maker = Maker::mpi)
      : comm_(comm), memory_(maker == Maker::program ? count : 0) {
    T* base = memory_.data();
    const auto bytes = static_cast<MPI_Aint>(count * sizeof(T));
    const auto make = [&] {
      EXPECT_EQ(maker == Maker::mpi
                    ? MPI_Win_allocate(bytes, sizeof(T), MPI_INFO_NULL, comm, static_cast<void*>(&base), &handle_)
                    : MPI_Win_create(base, bytes, sizeof(T), MPI_INFO_NULL, comm, &handle_),
                MPI_SUCCESS);
    };
    is_taken = forwarded_by(make) == 0;
    own = {base, count};
    MPI_Win_set_errhandler(handle_, MPI_ERRORS_RETURN);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank_in(comm), 0, handle_);
    std::ranges::fill(own, value);
    MPI_Win_unlock(rank_in(comm), handle_);
    MPI_Barrier(comm);
  }
  OwnWindow(const OwnWindow&) = delete;
  OwnWindow& operator=(const OwnWindow&) = delete;
  ~OwnWindow() {
    EXPECT_EQ(MPI_Win_free(&handle_), MPI_SUCCESS);
    EXPECT_EQ(handle_, MPI_WIN_NULL);
  }

  operator MPI_Win() const { return handle_; }

  /// Collective, after epochs with locks: this rank's part once all ranks have come here.
  [[nodiscard]] std::vector<T> values() const {
    MPI_Barrier(comm_);
    MPI_Win_lock(MPI_LOCK_SHARED, rank_in(comm_), 0, handle_);
    std::vector<T> copy{own.begin(), own.end()};
    MPI_Win_unlock(rank_in(comm_), handle_);
    MPI_Barrier(comm_);
    return copy;
  }

  std::span<T> own;
  bool is_taken = false;

 private:
  MPI_Comm comm_;
  std::vector<T> memory_;
  MPI_Win handle_ = MPI_WIN_NULL;
};

/// A committed datatype, for as long as it lives.
class OwnType {
 public:
  explicit OwnType(const std::function<void(MPI_Datatype*)>& make) {
    make(&handle_);
    MPI_Type_commit(&handle_);
  }
  static OwnType vector(int count, int length, int stride, MPI_Datatype old) {
    return OwnType{[=](MPI_Datatype* made) { MPI_Type_vector(count, length, stride, old, made); }};
  }
  OwnType(const OwnType&) = delete;
  OwnType& operator=(const OwnType&) = delete;
  ~OwnType() { MPI_Type_free(&handle_); }

  operator MPI_Datatype() const { return handle_; }

 private:
  MPI_Datatype handle_ = MPI_DATATYPE_NULL;
};

/// Some of the world's ranks.
class OwnGroup {
 public:
  explicit OwnGroup(const std::vector<int>& ranks) {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &handle_);
    MPI_Group_free(&all);
  }
  OwnGroup(const OwnGroup&) = delete;
  OwnGroup& operator=(const OwnGroup&) = delete;
  ~OwnGroup() { MPI_Group_free(&handle_); }

  operator MPI_Group() const { return handle_; }

 private:
  MPI_Group handle_ = MPI_GROUP_NULL;
};

class Windows : public testing::Test {
 protected:
  /// Whether the drop-in takes the world's allocated windows.
  static bool are_taken() { return OwnWindow<int>{1}.is_taken; }

  const int rank = rank_in();
  const int ranks = ranks_in();
  const int right = (rank + 1) % ranks;
  const int left = (rank + ranks - 1) % ranks;
};

inline constexpr const char* only_for_ours = "the window is MPI's, which promises less";

}  // namespace mullion::test

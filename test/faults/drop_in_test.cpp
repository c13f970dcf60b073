#include "bindings/shim/detours.hpp"
#include "lib/shape.hpp"
#include "test/faults/scene.hpp"

namespace mullion::test {
namespace {

// The drop-in's replacements, called as its shim would. Its failures are statuses.
class DropIn {
 public:
  DropIn() {
    call(5, MPI_COMM_WORLD, &communicator_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &gapped_);
    MPI_Type_commit(&gapped_);
    MPI_Type_contiguous(2, MPI_INT, &pair_);
    MPI_Type_commit(&pair_);
  }
  DropIn(const DropIn&) = delete;
  DropIn& operator=(const DropIn&) = delete;
  ~DropIn() {
    MPI_Type_free(&gapped_);
    MPI_Type_free(&pair_);
    MPI_Comm_free(&communicator_);
  }

  static void start() {
    const auto detour = [](const char* name, auto* function) {
      return detail::Detour{name, reinterpret_cast<detail::MpiFunction*>(reinterpret_cast<void*>(function))};
    };
    detours = {detour("MPI_Allreduce", MPI_Allreduce), detour("MPI_Bcast", MPI_Bcast),
               detour("MPI_Reduce", MPI_Reduce),       detour("MPI_Scan", MPI_Scan),
               detour("MPI_Allgather", MPI_Allgather), detour("MPI_Comm_dup", MPI_Comm_dup)};
    detail::mullion_start_drop_in(detours.data(), detours.size());
  }

  void play() {
    call(0, MPI_IN_PLACE, sums_.data(), 1, MPI_DOUBLE, MPI_SUM, communicator_);
    call(2, sums_.data(), &sums_[1], 1, MPI_DOUBLE, MPI_MAX, 0, communicator_);
    call(1, data_.data(), 2, gapped_, 0, communicator_);
    call(1, pairs_.data(), 1, pair_, 0, communicator_);
    call(4, data_.data(), 1, gapped_, gathered_.data(), 1, gapped_, communicator_);
    call(3, MPI_IN_PLACE, &scanned_, 1, MPI_DOUBLE, MPI_SUM, communicator_);
  }
  [[nodiscard]] bool is_right() const {
    return sums_[0] == world().size() && sums_[1] == (world().rank() == 0 ? sums_[0] : 0) &&
           data_ == std::array{0, world().rank(), 0} && pairs_ == std::array{0, 0} && scanned_ == world().rank() + 1 &&
           gathered_[gathered_.size() - 2] == 0;
  }
  static void end(bool /*failed*/) {}

 private:
  template <class... Arguments>
  static void call(std::size_t function, Arguments... arguments) {
    const auto word = []<class T>(T argument) {
      if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<detail::Word>(argument);
      } else {
        return static_cast<detail::Word>(argument);
      }
    };
    const std::array<detail::Word, 13> words{word(arguments)...};
    if (std::apply(detours[function].replacement, words) != MPI_SUCCESS) throw Error{ErrorCode::mpi, "a status"};
  }

  static inline std::array<detail::Detour, 6> detours{};

  MPI_Comm communicator_ = MPI_COMM_NULL;
  MPI_Datatype gapped_ = MPI_DATATYPE_NULL;
  MPI_Datatype pair_ = MPI_DATATYPE_NULL;
  std::array<int, 2> pairs_{world().rank(), world().rank()};
  std::vector<int> gathered_ = std::vector(2 * detail::at(world().size()), -1);
  double scanned_ = 1;
  std::array<double, 2> sums_{1};
  std::array<int, 3> data_{world().rank(), world().rank(), world().rank()};
};

// It keeps a team that has gone wrong, since that can never end.
TEST(Faults, InTheDropIn) {
  DropIn::start();
  testing::internal::CaptureStderr();
  fail_each_in_turn<DropIn>(Victims::all, Leaks::expected);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("out of ordinary memory"));
  if (world().rank() != world().size() - 1) return;
  std::string names;
  for (const std::string& name : functions_never_failed()) names += " " + name;
  std::printf("not reached in this run:%s\n", names.c_str());
}

}  // namespace
}  // namespace mullion::test

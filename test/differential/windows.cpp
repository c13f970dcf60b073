// A step in which each rank puts, accumulates and gets through a new window, with any datatypes and synchronisation.
#include <algorithm>
#include <cstring>

#include "test/differential/buffer.hpp"
#include "test/differential/mpi_faults.hpp"
#include "test/differential/random_types.hpp"
#include "test/differential/steps.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {
namespace {

enum class Synchronisation { fence, post, lock, lock_all };

// Each rank's target is some ranks on. All parts have the same layout, and all ranks know what each one sends.
class Accesses {
 public:
  Accesses(const Communicator& comm, Random random)
      : comm_(comm),
        shared_(random.at(comm.leader)),
        own_(shared_.fork().at(comm.rank)),
        contents_(shared_.fork()),
        target_((comm.rank + shared_.below(comm.size)) % comm.size),
        origin_((2 * comm.rank - target_ + comm.size) % comm.size),
        record_(random_record(shared_)),
        records_(shared_.between(1, 12)),
        count_(shared_.between(1, shared_.one_in(4) ? 400 : 4)),
        type_(new_random_type(shared_, record_, records_)) {
    map_.add(type_.map(), 0, count_);
    displacement_ = std::max<MPI_Aint>(-map_.true_lower(), 0) + 16 * shared_.below(3);
    displacement_ += -displacement_ & 15;
    image_ = own_.bytes(static_cast<std::size_t>(displacement_ + std::max<MPI_Aint>(map_.true_upper(), 0)));
    const auto make = shared_.one_in(3) ? MPI_Win_allocate_shared : MPI_Win_allocate;
    trace::add(text("a window on ", comm.name, " for ", count_, " of ", type_.name(), " at ", displacement_,
                    " on rank ", target_));
    make(std::ssize(image_), 1, MPI_INFO_NULL, comm.handle, static_cast<void*>(&base_), &window_);
    std::ranges::copy(image_, base_);
  }

  void run() {
    const Bytes first = data_of(comm_.rank, 0);
    Buffer source = origin_buffer(first);
    in_epoch("MPI_Put", [&] {
      MPI_Put(source.address(), source.count(), source.type(), target_, displacement_, count_, type_.handle(), window_);
    });
    expect_part(data_of(origin_, 0));

    Bytes last = first;
    if (record_.size() == 1 && (record_[0]->group & (signed_integers | raw_bytes)) != 0) {
      Buffer operands = origin_buffer(data_of(comm_.rank, 1));
      Buffer results = origin_buffer(data_of(comm_.rank, 2));
      in_epoch("MPI_Get_accumulate", [&] {
        MPI_Get_accumulate(operands.address(), operands.count(), operands.type(), results.address(), results.count(),
                           results.type(), target_, displacement_, count_, type_.handle(), MPI_BXOR, window_);
      });
      results.expect(0, first);
      expect_part(after_accumulating(origin_));
      last = after_accumulating(comm_.rank);
    }

    Buffer returned = origin_buffer(data_of(comm_.rank, 2));
    in_epoch("MPI_Get", [&] {
      MPI_Get(returned.address(), returned.count(), returned.type(), target_, displacement_, count_, type_.handle(),
              window_);
    });
    returned.expect(0, last);
    MPI_Win_free(&window_);
  }

 private:
  Bytes data_of(int rank, int which) const {
    MPI_Aint bytes = 0;
    for (const TypeMap::Run run : map_.runs) bytes += run.bytes;
    return Random{contents_}.at(3 * rank + which).bytes(static_cast<std::size_t>(bytes));
  }

  Bytes after_accumulating(int rank) const {
    Bytes data = data_of(rank, 0);
    std::ranges::transform(data, data_of(rank, 1), data.begin(), std::bit_xor{});
    return data;
  }

  Buffer origin_buffer(const Bytes& data) {
    const int records = own_.divisor_of(records_);
    Buffer buffer{own_, random_type(own_, record_, records), {records_ / records * count_}, {0}};
    buffer.fill(0, data);
    return buffer;
  }

  MPI_Group group_of(int rank) const {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group one = MPI_GROUP_NULL;
    MPI_Win_get_group(window_, &all);
    MPI_Group_incl(all, 1, &rank, &one);
    MPI_Group_free(&all);
    return one;
  }

  // Before and after it, a rank may use its own part.
  void in_epoch(const char* name, auto access) {
    const auto kind = static_cast<Synchronisation>(shared_.below(4));
    trace::add(text(name, " under synchronisation ", static_cast<int>(kind)));
    if (kind == Synchronisation::fence) {
      MPI_Win_fence(MPI_MODE_NOPRECEDE, window_);
      access();
      MPI_Win_fence(MPI_MODE_NOSUCCEED, window_);
    } else if (kind == Synchronisation::post) {
      MPI_Group origin = group_of(origin_);
      MPI_Group target = group_of(target_);
      MPI_Win_post(origin, 0, window_);
      MPI_Win_start(target, 0, window_);
      MPI_Group_free(&origin);
      MPI_Group_free(&target);
      access();
      MPI_Win_complete(window_);
      MPI_Win_wait(window_);
    } else {
      MPI_Barrier(comm_.handle);
      kind == Synchronisation::lock
          ? MPI_Win_lock(own_.one_in(2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target_, 0, window_)
          : MPI_Win_lock_all(0, window_);
      access();
      kind == Synchronisation::lock ? MPI_Win_unlock(target_, window_) : MPI_Win_unlock_all(window_);
      MPI_Barrier(comm_.handle);
    }
  }

  void expect_part(const Bytes& data) {
    for (const std::byte* next = data.data(); const TypeMap::Run run : map_.runs) {
      std::copy_n(next, run.bytes, image_.begin() + displacement_ + run.offset);
      next += run.bytes;
    }
    const auto wrong = std::mismatch(image_.begin(), image_.end(), base_).first;
    if (wrong != image_.end()) trace::fail(text("byte ", wrong - image_.begin(), " of this rank's part is wrong"));
  }

  Communicator comm_;
  Random shared_, own_, contents_;
  int target_, origin_;
  const Record& record_;
  int records_;  // in the target's type
  int count_;
  Datatype type_;
  TypeMap map_;
  MPI_Aint displacement_ = 0;
  Bytes image_;
  std::byte* base_ = nullptr;
  MPI_Win window_ = MPI_WIN_NULL;
};

}  // namespace

void access_through_window(Program& program) {
  const Communicator comm = program.any_communicator();
  const Random random = program.random.fork();
  if (comm.is_member() && !world_spans_nodes) Accesses{comm, random}.run();  // Open MPI 4 would need a flag.
}

}  // namespace differential

#include "rma/mpi/handles.hpp"

#include <array>
#include <condition_variable>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include "lib/hash.hpp"
#include "lib/immortal.hpp"
#include "lib/text.hpp"

namespace mullion::detail {

void fail_mpi(int status, std::string_view function) {
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  PMPI_Error_string(status, reason.data(), &length);
  fail(ErrorCode::mpi, function, " failed: ", std::string_view{reason.data(), static_cast<std::size_t>(length)});
}

bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  PMPI_Initialized(&started);
  PMPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

namespace {

int thread_level() {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  return level;
}

// MPI may be out of communicators, and by default ends the job for a failure on one of the program's. Where threads may
// run, the handler stays: another thread could set one meanwhile, lose an error, or copy ours to a new communicator.
class FailuresReturn {
 public:
  explicit FailuresReturn(MPI_Comm communicator) : communicator_(communicator) {
    if (thread_level() == MPI_THREAD_MULTIPLE) return;
    check_mpi(PMPI_Comm_get_errhandler(communicator, &handler_), "MPI_Comm_get_errhandler");
    PMPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN);
  }
  FailuresReturn(const FailuresReturn&) = delete;
  FailuresReturn& operator=(const FailuresReturn&) = delete;
  ~FailuresReturn() {
    if (handler_ == MPI_ERRHANDLER_NULL) return;
    PMPI_Comm_set_errhandler(communicator_, handler_);
    PMPI_Errhandler_free(&handler_);
  }

 private:
  MPI_Comm communicator_;
  MPI_Errhandler handler_ = MPI_ERRHANDLER_NULL;
};

// Threads that are in MPI_Comm_create_group at once need different tags, which all members must know without a message.
// So a tag is a hash of the members, and threads with the same one take turns.
class GroupTag {
 public:
  explicit GroupTag(std::span<const int> members)
      : tag_(static_cast<int>(hash_of(std::as_bytes(members)) % static_cast<std::uint32_t>(largest_tag()))) {
    std::unique_lock lock{in_use().mutex};
    in_use().released.wait(lock, [&] { return in_use().tags.insert(tag_).second; });
  }
  GroupTag(const GroupTag&) = delete;
  GroupTag& operator=(const GroupTag&) = delete;
  ~GroupTag() {
    const std::lock_guard lock{in_use().mutex};
    in_use().tags.erase(tag_);
    in_use().released.notify_all();
  }

  [[nodiscard]] int get() const { return tag_; }

 private:
  struct InUse {
    std::mutex mutex;
    std::condition_variable released;
    std::set<int> tags;
  };

  static InUse& in_use() {
    static Immortal<InUse> instance;
    return instance.value;
  }

  int tag_;
};

}  // namespace

bool mpi_allows_threads() { return thread_level() == MPI_THREAD_MULTIPLE; }

bool mpi_allows_this_thread() {
  int is_main = 0;
  return PMPI_Is_thread_main(&is_main) != MPI_SUCCESS || is_main != 0 || thread_level() >= MPI_THREAD_SERIALIZED;
}

void call_in_finalize(MPI_Comm_delete_attr_function* callback, void* value) {
  int key = MPI_KEYVAL_INVALID;
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr), "MPI_Comm_create_keyval");
  const int status = PMPI_Comm_set_attr(MPI_COMM_SELF, key, value);
  PMPI_Comm_free_keyval(&key);
  check_mpi(status, "MPI_Comm_set_attr");
}

int largest_tag() {
  int* bound = nullptr;
  int known = 0;
  check_mpi(PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &known), "MPI_Comm_get_attr");
  return known != 0 ? *bound : INT16_MAX;
}

int rank_in(MPI_Comm communicator) {
  int rank = 0;
  check_mpi(PMPI_Comm_rank(communicator, &rank), "MPI_Comm_rank");
  return rank;
}

int ranks_in(MPI_Comm communicator) {
  int size = 0;
  check_mpi(PMPI_Comm_size(communicator, &size), "MPI_Comm_size");
  return size;
}

bool is_intercommunicator(MPI_Comm communicator) {
  int answer = 0;
  check_mpi(PMPI_Comm_test_inter(communicator, &answer), "MPI_Comm_test_inter");
  return answer != 0;
}

std::string name_of_communicator(MPI_Comm communicator) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  PMPI_Comm_get_name(communicator, name.data(), &length);
  return name.data();
}

Group::Group(MPI_Comm communicator) { check_mpi(PMPI_Comm_group(communicator, &group_), "MPI_Comm_group"); }

Group::~Group() {
  if (mpi_is_running()) PMPI_Group_free(&group_);
}

std::vector<int> Group::translate(const Group& other) const {
  int size = 0;
  check_mpi(PMPI_Group_size(group_, &size), "MPI_Group_size");
  std::vector<int> own(static_cast<std::size_t>(size));
  std::vector<int> translated(own.size());
  std::iota(own.begin(), own.end(), 0);
  check_mpi(PMPI_Group_translate_ranks(group_, size, own.data(), other.group_, translated.data()),
            "MPI_Group_translate_ranks");
  return translated;
}

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  if (handle_ != MPI_COMM_NULL) PMPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
}

// MPI_Comm_free is collective in name only: no MPI communicates in it.
Communicator::~Communicator() {
  if (handle_ != MPI_COMM_NULL && mpi_is_running()) PMPI_Comm_free(&handle_);
}

Communicator Communicator::copy_of(MPI_Comm parent) {
  MPI_Comm made = MPI_COMM_NULL;
  const FailuresReturn meanwhile{parent};
  check_mpi(PMPI_Comm_create(parent, Group{parent}.get(), &made), "MPI_Comm_create");
  return Communicator{made};
}

Communicator Communicator::among(std::span<const int> world_ranks) {
  const GroupTag tag{world_ranks};
  const FailuresReturn meanwhile{MPI_COMM_WORLD};
  return among(MPI_COMM_WORLD, world_ranks, tag.get());
}

Communicator Communicator::among(MPI_Comm parent, std::span<const int> ranks, int tag) {
  MPI_Group members = MPI_GROUP_NULL;
  check_mpi(PMPI_Group_incl(Group{parent}.get(), static_cast<int>(ranks.size()), ranks.data(), &members),
            "MPI_Group_incl");
  MPI_Comm made = MPI_COMM_NULL;
  const int status = PMPI_Comm_create_group(parent, members, tag, &made);
  PMPI_Group_free(&members);
  check_mpi(status, "MPI_Comm_create_group");
  return Communicator{made};
}

Communicator Communicator::split(int color, int key) const {
  MPI_Comm made = MPI_COMM_NULL;
  check_mpi(PMPI_Comm_split(handle_, color < 0 ? MPI_UNDEFINED : color, key, &made), "MPI_Comm_split");
  return Communicator{made};
}

Communicator Communicator::node_of(MPI_Comm parent) {
  MPI_Comm made = MPI_COMM_NULL;
  check_mpi(PMPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made), "MPI_Comm_split_type");
  return Communicator{made};
}

bool MpiRequest::test() {
  if (handle_ == MPI_REQUEST_NULL) return true;
  int done = 0;
  const int status = PMPI_Test(&handle_, &done, MPI_STATUS_IGNORE);
  if (status != MPI_SUCCESS) handle_ = MPI_REQUEST_NULL;
  check_mpi(status, "MPI_Test");
  return done != 0;
}

void MpiRequest::await() {
  while (!test()) std::this_thread::yield();
}

void MpiRequest::cancel() noexcept {
  if (handle_ == MPI_REQUEST_NULL) return;
  PMPI_Cancel(&handle_);
  finish();
}

void MpiRequest::finish() noexcept {
  if (handle_ != MPI_REQUEST_NULL) PMPI_Wait(&handle_, MPI_STATUS_IGNORE);
}

}  // namespace mullion::detail

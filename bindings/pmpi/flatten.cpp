#include "bindings/pmpi/flatten.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>
#include <vector>

#include "bindings/pmpi/handle_shortcuts.hpp"
#include "bindings/pmpi/mpi_call.hpp"
#include "bindings/pmpi/packer.hpp"
#include "lib/device/runtime.hpp"
#include "lib/text.hpp"
#include "rma/mpi/handles.hpp"

namespace mullion::detail {
namespace {

// MPI-4's older functions abort on a type that was made with large counts.
#if MPI_VERSION >= 4
using ArgumentCount = MPI_Count;
#else
using ArgumentCount = int;
#endif

// A datatype's constructor, and how many arguments of each kind that had.
struct TypeEnvelope {
  explicit TypeEnvelope(MPI_Datatype datatype) {
#if MPI_VERSION >= 4
    status = PMPI_Type_get_envelope_c(datatype, &integers, &addresses, &large_counts, &datatypes, &combiner);
#else
    status = PMPI_Type_get_envelope(datatype, &integers, &addresses, &datatypes, &combiner);
#endif
  }

  int status = MPI_SUCCESS;
  int combiner = MPI_UNDEFINED;
  ArgumentCount integers = 0;
  ArgumentCount addresses = 0;
  ArgumentCount large_counts = 0;
  ArgumentCount datatypes = 0;
};

bool is_unnamed_pair([[maybe_unused]] int combiner) {
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
  return combiner == MPI_COMBINER_VALUE_INDEX;
#else
  return false;
#endif
}

bool is_predefined(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_INTEGER ||
         combiner == MPI_COMBINER_F90_COMPLEX || is_unnamed_pair(combiner);
}

std::size_t as_size(MPI_Count count) { return static_cast<std::size_t>(count); }

struct Unreadable {};

// What reading one datatype may still take. Open MPI returns a whole copy of each derived type that another is made of.
struct Budget {
  static constexpr std::size_t bytes_per_member = 2048;
  static constexpr int deepest = 500;  // a level takes about 1 KiB of stack

  std::size_t bytes;
  int depth = 0;
  MPI_Datatype element = MPI_DATATYPE_NULL;  // the first that was met
};

TypeMap map_of(MPI_Datatype datatype, Budget& budget);

// The arguments of a derived type's constructor. Each call takes the next ones, in the order of its parameters.
class TypeArguments {
 public:
  TypeArguments(MPI_Datatype datatype, const TypeEnvelope& envelope, Budget& budget)
      : budget_(budget),
        integers_(as_size(envelope.integers)),
        addresses_(as_size(envelope.addresses)),
        large_counts_(as_size(envelope.large_counts)),
        datatypes_(as_size(envelope.datatypes)) {
#if MPI_VERSION >= 4
    check_mpi(PMPI_Type_get_contents_c(datatype, envelope.integers, envelope.addresses, envelope.large_counts,
                                       envelope.datatypes, integers_.data(), addresses_.data(), large_counts_.data(),
                                       datatypes_.data()),
              "MPI_Type_get_contents_c");
#else
    check_mpi(PMPI_Type_get_contents(datatype, envelope.integers, envelope.addresses, envelope.datatypes,
                                     integers_.data(), addresses_.data(), datatypes_.data()),
              "MPI_Type_get_contents");
#endif
  }
  TypeArguments(const TypeArguments&) = delete;
  TypeArguments& operator=(const TypeArguments&) = delete;
  ~TypeArguments() {
    for (MPI_Datatype& datatype : datatypes_) {
      if (!is_predefined(combiner_of(datatype))) PMPI_Type_free(&datatype);
    }
  }

  MpiList integers(std::size_t count) { return take(integers_, integers_taken_, count); }
  MpiList counts(std::size_t count) { return large_counts_.empty() ? integers(count) : large_counts(count); }
  MpiList addresses(std::size_t count) {
    return large_counts_.empty() ? take(addresses_, addresses_taken_, count) : large_counts(count);
  }
  MPI_Count integer() { return integers(1)[0]; }
  std::size_t count() { return as_size(counts(1)[0]); }

  [[nodiscard]] TypeMap map(std::size_t index = 0) const { return map_of(datatypes_[index], budget_); }

 private:
  template <class T>
  static MpiList take(const std::vector<T>& all, std::size_t& taken, std::size_t count) {
    return all.data() + std::exchange(taken, taken + count);
  }
  MpiList large_counts(std::size_t count) { return take(large_counts_, large_counts_taken_, count); }

  Budget& budget_;
  std::vector<int> integers_;
  std::vector<MPI_Aint> addresses_;
  std::vector<MPI_Count> large_counts_;
  std::vector<MPI_Datatype> datatypes_;
  std::size_t integers_taken_ = 0;
  std::size_t addresses_taken_ = 0;
  std::size_t large_counts_taken_ = 0;
};

// As in a C struct.
TypeMap map_of_pair(std::size_t size, std::size_t index_bytes) {
  const std::size_t value_bytes = size - index_bytes;
  if (value_bytes >= index_bytes) return TypeMap{size};
  TypeMap::Builder pair{2};
  pair.add(0, 1, TypeMap{value_bytes});
  pair.add(static_cast<std::ptrdiff_t>(index_bytes), 1, TypeMap{index_bytes});
  return std::move(pair).finish(0);
}

TypeMap map_of_vector(int combiner, TypeArguments& arguments) {
  const TypeMap old = arguments.map();
  const std::size_t count = arguments.count();
  const std::size_t length = arguments.count();
  const MPI_Count stride =
      combiner == MPI_COMBINER_VECTOR ? arguments.counts(1)[0] * old.extent() : arguments.addresses(1)[0];
  return old.repeated(length, 0, stride).repeated(count, 0, 0);
}

// Of a struct, or one of the four indexed types.
TypeMap map_of_list(int combiner, TypeArguments& arguments) {
  const bool has_one_length = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool counts_elements = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
  const std::size_t count = arguments.count();
  const MpiList lengths = arguments.counts(has_one_length ? 1 : count);
  const MpiList places = counts_elements ? arguments.counts(count) : arguments.addresses(count);
  TypeMap::Builder list{count};
  TypeMap old;
  for (std::size_t i = 0; i < count; ++i) {
    if (combiner == MPI_COMBINER_STRUCT && lengths[i] == 0) continue;
    if (i == 0 || combiner == MPI_COMBINER_STRUCT) old = arguments.map(i);
    list.add(places[i] * (counts_elements ? old.extent() : 1), as_size(lengths[has_one_length ? 0 : i]), old);
  }
  return std::move(list).finish(0);
}

TypeMap map_of_subarray(TypeArguments& arguments) {
  const std::size_t dimensions = as_size(arguments.integer());
  const MpiList sizes = arguments.counts(dimensions);
  const MpiList lengths = arguments.counts(dimensions);
  const MpiList starts = arguments.counts(dimensions);
  const bool is_c_order = arguments.integer() == MPI_ORDER_C;
  TypeMap map = arguments.map();
  for (std::size_t step = 0; step < dimensions; ++step) {
    const std::size_t i = is_c_order ? dimensions - 1 - step : step;
    map = map.repeated(as_size(lengths[i]), starts[i] * map.extent(), sizes[i] * map.extent());
  }
  return map;
}

// Every distribution deals out blocks in turn, of which the last may be short.
TypeMap map_of_darray(TypeArguments& arguments) {
  arguments.integer();  // the number of processes
  const MPI_Count rank = arguments.integer();
  const std::size_t dimensions = as_size(arguments.integer());
  const MpiList sizes = arguments.counts(dimensions);
  const MpiList distributions = arguments.integers(dimensions);
  const MpiList lengths = arguments.integers(dimensions);
  const MpiList grid = arguments.integers(dimensions);
  const bool is_c_order = arguments.integer() == MPI_ORDER_C;
  TypeMap map = arguments.map();
  for (std::size_t step = 0; step < dimensions; ++step) {
    const std::size_t i = is_c_order ? dimensions - 1 - step : step;
    MPI_Count place = rank;  // in the grid, which is in C's order either way
    for (std::size_t later = i + 1; later < dimensions; ++later) place /= grid[later];
    const bool is_given = distributions[i] != MPI_DISTRIBUTE_NONE && lengths[i] != MPI_DISTRIBUTE_DFLT_DARG;
    const MPI_Count usual = distributions[i] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[i] + grid[i] - 1) / grid[i];
    // Where Open MPI lets an undistributed dimension have several processes, each gets all of it in Fortran's order.
    const bool is_whole = distributions[i] == MPI_DISTRIBUTE_NONE && !is_c_order;
    const MPI_Count length = is_whole ? sizes[i] : is_given ? lengths[i] : usual;
    const MPI_Count first = is_whole ? 0 : place % grid[i] * length;
    const MPI_Count period = grid[i] * length;
    const MPI_Count whole = (sizes[i] - first - length + period) / period;
    const MPI_Count last = first + whole * period;
    TypeMap::Builder blocks{2};
    blocks.add(first * map.extent(), as_size(whole), map.repeated(as_size(length), 0, period * map.extent()));
    blocks.add(last * map.extent(), as_size(std::max<MPI_Count>(sizes[i] - last, 0)), map);
    map = std::move(blocks).finish(sizes[i] * map.extent());
  }
  return map;
}

// Its extent is left to the caller. Empty for a constructor that MPI-4.1 lacks.
TypeMap map_of_derived(int combiner, TypeArguments& arguments) {
  switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED: return arguments.map();
    case MPI_COMBINER_CONTIGUOUS: return arguments.map().repeated(arguments.count(), 0, 0);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: return map_of_vector(combiner, arguments);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT: return map_of_list(combiner, arguments);
    case MPI_COMBINER_SUBARRAY: return map_of_subarray(arguments);
    case MPI_COMBINER_DARRAY: return map_of_darray(arguments);
    default: return {};
  }
}

TypeMap map_of(MPI_Datatype datatype, Budget& budget) {
  const TypeEnvelope envelope{datatype};
  check_mpi(envelope.status, "MPI_Type_get_envelope");
  const std::size_t size = data_bytes_of(datatype);
  const std::ptrdiff_t extent = extent_of(datatype);
  const int combiner = envelope.combiner;
  if (size > 0 && is_predefined(combiner) && budget.element == MPI_DATATYPE_NULL) budget.element = datatype;
  if (size == 0 || (is_predefined(combiner) && as_size(extent) == size)) return TypeMap{size}.with_extent(extent);
  if (combiner == MPI_COMBINER_NAMED) return map_of_pair(size, sizeof(int)).with_extent(extent);
  const std::size_t cost = as_size(envelope.datatypes) * Budget::bytes_per_member;
  if (cost > budget.bytes || ++budget.depth > Budget::deepest) throw Unreadable{};
  budget.bytes -= cost;
  TypeArguments arguments{datatype, envelope, budget};
  const TypeMap map =
      is_unnamed_pair(combiner) ? map_of_pair(size, arguments.map(1).size()) : map_of_derived(combiner, arguments);
  if (map.size() != size) throw Unreadable{};
  --budget.depth;
  return map.with_extent(extent);
}

// A type may cost as much to read as an element would to copy. But MPI can copy neither device memory that it does not
// know, nor every size.
FlatType read(MPI_Datatype datatype, bool may_be_opaque = true) {
  constexpr std::size_t always_affordable = std::size_t{8} << 20U;
  const std::size_t size = data_bytes_of(datatype);
  const bool mpi_can_copy = may_be_opaque && size <= Packer::largest_element && device_runtime() == nullptr;
  try {
    Budget budget{mpi_can_copy ? std::max(size, always_affordable) : std::numeric_limits<std::size_t>::max()};
    TypeMap map = map_of(datatype, budget);
    return {.map = std::move(map), .element = budget.element};
  } catch (const Unreadable&) {
    if (mpi_can_copy) return {.map = TypeMap{size}.with_extent(extent_of(datatype)), .is_opaque = true};
    fail(ErrorCode::unsupported, "a datatype of ", size, " bytes is nested more than ", Budget::deepest,
         " deep, or has an unknown constructor; MULLION_PMPI_SKIP leaves a function to MPI");
  }
}

TypeMap map_of(const PlainVector& vector, std::ptrdiff_t extent) {
  return TypeMap{vector.run_bytes}.with_extent(vector.stride).repeated(vector.runs, 0, extent);
}

// Now and then a plain vector is kept all the same, so that one which is used again and again ends up so.
bool is_time_to_keep_a_vector() {
  constexpr unsigned vectors_per_kept = 61;  // a prime, so that it does not keep to one of several that alternate
  [[gnu::tls_model("initial-exec")]] static thread_local unsigned vectors = 0;
  return ++vectors % vectors_per_kept == 0;
}

constinit HandleShortcuts<MPI_Datatype, const FlatType> shortcuts;
int flat_type_key = MPI_KEYVAL_INVALID;

int forget_flat_type(MPI_Datatype datatype, int /*key*/, void* value, void* /*extra*/) {
  shortcuts.forget(datatype);
  const std::unique_ptr<FlatType> flat{static_cast<FlatType*>(value)};
  return MPI_SUCCESS;
}

const FlatType* flat_type_in(MPI_Datatype datatype) {
  void* value = nullptr;
  int is_there = 0;
  check_mpi(PMPI_Type_get_attr(datatype, flat_type_key, &value, &is_there), "MPI_Type_get_attr");
  if (is_there == 0) return nullptr;
  shortcuts.add(datatype, *static_cast<const FlatType*>(value));
  return static_cast<const FlatType*>(value);
}

}  // namespace

void prepare_to_flatten() {
  check_mpi(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_flat_type, &flat_type_key, nullptr),
            "MPI_Type_create_keyval");
}

std::optional<PlainVector> as_plain_vector(MPI_Datatype datatype) {
  const TypeEnvelope envelope{datatype};
  const bool is_vector = envelope.combiner == MPI_COMBINER_VECTOR;
  if (!is_vector && envelope.combiner != MPI_COMBINER_CONTIGUOUS) return std::nullopt;
  if (envelope.large_counts > 0 || flat_type_in(datatype) != nullptr || is_time_to_keep_a_vector()) return std::nullopt;
  std::array<int, 3> numbers{};
  MPI_Aint no_address = 0;
  MPI_Datatype old = MPI_DATATYPE_NULL;
  check_mpi(PMPI_Type_get_contents(datatype, is_vector ? 3 : 1, 0, 1, numbers.data(), &no_address, &old),
            "MPI_Type_get_contents");
  if (!is_predefined(combiner_of(old))) return PMPI_Type_free(&old), std::nullopt;
  const auto [count, length, stride] = is_vector ? numbers : std::array{1, numbers[0], 0};
  const std::ptrdiff_t extent = extent_of(old);
  if (count == 0 || length == 0 || extent == 0 || as_size(extent) != data_bytes_of(old)) return std::nullopt;
  if (count == 1 || stride == length) return PlainVector{1, as_size(count) * as_size(length * extent), 0, old};
  return PlainVector{as_size(count), as_size(length * extent), stride * extent, old};
}

const FlatType* known_flat_type(MPI_Datatype datatype) { return shortcuts.find(datatype); }

FlatType flatten(MPI_Datatype datatype) {
  if (const FlatType* const known = known_flat_type(datatype)) return *known;
  if (const std::optional<PlainVector> vector = as_plain_vector(datatype))
    return {.map = map_of(*vector, extent_of(datatype)), .element = vector->element};
  if (is_predefined(combiner_of(datatype))) return read(datatype);
  if (const FlatType* const known = flat_type_in(datatype)) return *known;
  auto flat = std::make_unique<FlatType>(read(datatype));

  // Another thread may have been faster. Setting the attribute again would delete what that thread is reading.
  static std::mutex setting;
  const std::lock_guard lock{setting};
  if (const FlatType* const known = flat_type_in(datatype)) return *known;
  check_mpi(PMPI_Type_set_attr(datatype, flat_type_key, flat.get()), "MPI_Type_set_attr");
  return *flat.release();
}

FlatType flatten_fully(MPI_Datatype datatype) {
  FlatType flat = flatten(datatype);
  return flat.is_opaque ? read(datatype, false) : flat;
}

int combiner_of(MPI_Datatype datatype) { return TypeEnvelope{datatype}.combiner; }

std::ptrdiff_t extent_of(MPI_Datatype datatype) {
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  check_mpi(PMPI_Type_get_extent_x(datatype, &lower_bound, &extent), "MPI_Type_get_extent_x");
  return extent;
}

std::size_t data_bytes_of(MPI_Datatype datatype) {
  MPI_Count size = 0;
  check_mpi(PMPI_Type_size_x(datatype, &size), "MPI_Type_size_x");
  return as_size(size);
}

bool is_displaced(MPI_Datatype datatype) {
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  PMPI_Type_get_true_extent_x(datatype, &lower_bound, &extent);
  return lower_bound != 0;
}

}  // namespace mullion::detail

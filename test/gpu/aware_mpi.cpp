// Preloaded, it makes any MPI a GPU-aware one for the emulator, and says how many device pointers it was given.
#include <dlfcn.h>
#include <mpi.h>

#include <atomic>
#include <cstdio>
#include <type_traits>

#include "gpu/emulator/emulator.hpp"

namespace {

std::atomic<long> device_pointers{0};
std::atomic<long> written_pointers{0};

template <auto& Function, class Address, class... Rest>
int counted(const char* name, Address address, Rest... rest) {
  static const mullion::emulator::OpenMemory open;
  hipPointerAttribute_t attributes{};
  hipPointerGetAttributes(&attributes, address);
  if (attributes.type == hipMemoryTypeDevice) ++device_pointers;
  if (attributes.type == hipMemoryTypeDevice && std::is_same_v<Address, void*>) ++written_pointers;
  return reinterpret_cast<decltype(&Function)>(dlsym(RTLD_NEXT, name))(address, rest...);
}

[[gnu::destructor]] void report() {
  std::printf("MPI was given %ld device pointers, %ld of them to write\n", device_pointers.load(),
              written_pointers.load());
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-identifier-naming)
extern "C" int MPIX_Query_emulator_support() { return 1; }

int PMPI_Isend(const void* b, int n, MPI_Datatype t, int peer, int tag, MPI_Comm c, MPI_Request* r) {
  return counted<PMPI_Isend>("PMPI_Isend", b, n, t, peer, tag, c, r);
}
int PMPI_Issend(const void* b, int n, MPI_Datatype t, int peer, int tag, MPI_Comm c, MPI_Request* r) {
  return counted<PMPI_Issend>("PMPI_Issend", b, n, t, peer, tag, c, r);
}
int PMPI_Irecv(void* b, int n, MPI_Datatype t, int peer, int tag, MPI_Comm c, MPI_Request* r) {
  return counted<PMPI_Irecv>("PMPI_Irecv", b, n, t, peer, tag, c, r);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-identifier-naming)

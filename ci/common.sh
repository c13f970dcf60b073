# shellcheck shell=bash
# What the scripts in ci/ share. They run in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs=$(nproc)

has_header() { echo "#include <$1>" | "${CXX:-c++}" -x c++ -std=c++20 -E - &>/dev/null; }

# Debian has its headers in one package, and its library in another.
has_boost_context() {
  echo 'int main() {}' | "${CXX:-c++}" -x c++ - -lboost_context -o /dev/null &>/dev/null && has_header boost/context/fiber.hpp
}

# Chooses the MPI: openmpi or mpich for Debian's packages, openmpi5, mpich5 or mvapich for conda-forge's, or nothing
# for the one whose mpicxx is first on the PATH.
# Sets mpi, mpicxx, mpiexec and build.
choose_mpi() {
  mpi=${1:-default}
  case $mpi in
    default) mpicxx=mpicxx mpiexec=mpiexec ;;
    openmpi | mpich) mpicxx=mpicxx.$mpi mpiexec=mpiexec.$mpi ;;
    openmpi5 | mpich5 | mvapich)
      mpicxx=$PWD/build/conda/$mpi/bin/mpicxx mpiexec=$PWD/build/conda/$mpi/bin/mpiexec
      export OMPI_CXX=${CXX:-c++} MPICH_CXX=${CXX:-c++}  # in place of conda's own compilers
      ;;
    *)
      echo "unknown MPI '$mpi': use openmpi, mpich, openmpi5, mpich5, mvapich, or nothing for the one on the PATH" >&2
      exit 2
      ;;
  esac
  build=build/$mpi
}

is_open_mpi() { "$mpiexec" --version 2>&1 | grep -qE 'Open ?(MPI|RTE)'; }

# Configures $build for the chosen MPI, with any further options for CMake.
# Unless UNITY=OFF, each top-level folder is compiled as one file. Ninja keeps both cores busy where make would not.
configure() {
  CMAKE_GENERATOR=$(command -v ninja >/dev/null && echo Ninja || echo 'Unix Makefiles') \
    cmake -S . -B "$build" -DMPI_CXX_COMPILER="$(command -v "$mpicxx")" -DMPIEXEC_EXECUTABLE="$(command -v "$mpiexec")" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_UNITY_BUILD="${UNITY:-ON}" "$@"
}

# Builds the given targets, or all.
compile() {
  cmake --build "$build" --parallel "$jobs" ${1:+--target "$@"}
}

# Runs $build's tests, with any options for ctest, and names those that were skipped.
run_tests() {
  local status=0 at_once=1
  if is_open_mpi; then at_once=2; fi  # MPICH never yields its core to another test
  ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel $at_once "$@" | tee "$build/ctest.log" || status=$?
  awk -f ci/summary.awk "$build/ctest.log" "$build/Testing/Temporary/LastTest.log"
  return $status
}

# Sets windows to what a rank's environment needs for the MPI to make windows across hosts, and between_hosts to that and
# the tests' workaround for UCX.
choose_rank_environment() {
  windows=()
  if "$mpiexec" --version 2>&1 | grep -qE '\(Open ?(MPI|RTE)\) [34]\.'; then windows=('OMPI_MCA_osc=sm,pt2pt'); fi
  # shellcheck disable=SC2034
  between_hosts=("${windows[@]}" "LD_PRELOAD=$PWD/$build/lib/libtest_ucx_workaround.so")
}

# launch RANKS PROGRAM...: each rank gets a core of its own, if there are enough.
launch() {
  local ranks=$1 options=()
  shift
  if is_open_mpi; then
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    options=(--oversubscribe)
  elif ((ranks <= jobs)); then
    options=(-bind-to core)
  fi
  "$mpiexec" "${options[@]}" -n "$ranks" "$@"
}

#pragma once

#include "bindings/shmem/core.hpp"

// A function is defined under its profiling name. The program's name is a weak alias, which a profiler may replace. The
// body is one expression, in which `call` is that name.
// clang-format off
#define MULLION_DEFINE(result, name, parameters, ...)               \
  result p##name parameters {                                       \
    [[maybe_unused]] constexpr Call call = #name;                   \
    return static_cast<result>(__VA_ARGS__);                        \
  }                                                                 \
  result name parameters __attribute__((weak, alias("p" #name)));

#define MULLION_UNWRAP(...) __VA_ARGS__

// As MULLION_SHMEM_ON_PE. In the body, `pe` is one of the world's.
#define MULLION_DEFINE_ON_PE(result, N, name, parameters, ...)                                        \
  MULLION_DEFINE(result, shmem##N##name, (MULLION_UNWRAP parameters, int pe), __VA_ARGS__)            \
  MULLION_DEFINE(result, shmem_ctx##N##name, (shmem_ctx_t ctx, MULLION_UNWRAP parameters, int pe),    \
                 pe = ctx == SHMEM_CTX_DEFAULT ? pe : translate_to_world(call, ctx, pe), __VA_ARGS__)

#define MULLION_ACTIVE_SET team_of(call, {PE_start, logPE_stride, PE_size})
// clang-format on

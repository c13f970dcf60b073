// OpenSHMEM's profiling interface: every function again, with a p before its name.
#ifndef MULLION_PSHMEM_H
#define MULLION_PSHMEM_H

#include "shmem.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MULLION_PSHMEM_DECLARE(result, name, parameters) result p##name parameters;
#define MULLION_PSHMEM_DECLARE_TYPED(result, context, type, name, parameters) \
  result pshmem##context##type##name parameters;
MULLION_SHMEM_FUNCTIONS(MULLION_PSHMEM_DECLARE, MULLION_PSHMEM_DECLARE_TYPED)  // NOLINT(modernize-redundant-void-arg)
MULLION_SHMEM_ON_LONG(MULLION_PSHMEM_DECLARE)

#ifdef __cplusplus
}
#endif

#endif

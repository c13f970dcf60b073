// The specification requires this header for extensions. Mullion has none.
#include "shmem.h"

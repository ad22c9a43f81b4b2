// What a source may use with no #include, as a reproducer that was pasted from a report does.
#include "hip_runtime.h"
#include <limits.h>
#if __STDC_HOSTED__ && __has_include(<assert.h>)
#include <assert.h>
#endif

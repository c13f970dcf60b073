/* What the manual's C samples take as given. */
#include <mullion/mullion.h>
#include <stdio.h>

extern mullion_team team;
extern double* values;
extern int64_t n;
extern int right;

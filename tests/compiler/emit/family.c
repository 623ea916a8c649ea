/* Calls a family, and a kernel from the first release's folder. Prints what each call gives. */
#include "halves.h"

#include <stdio.h>

float scaled_by_the_first_release(float value);

static void show(const char *what, kgen_status status, const float *y) {
  if (status == KGEN_OK)
    printf("%s: %g %g %g\n", what, y[0], y[1], y[2]);
  else
    printf("%s: %s%s\n", what, y[0] == -1 ? "" : "WRITTEN ", kgen_last_error());
}

static void call(const char *what, halves_args args) {
  float y[6] = {-1, -1, -1, -1, -1, -1};
  args.y = y;
  show(what, halves_run(&args, NULL), y);
}

int main(void) {
  const float x[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  halves_args good, args;
  halves_args_init(&good);
  good.tokens = 2;
  good.x = x;
  call("unset", good);
  good.H = 6;
  call("range", good);
  args = good, args.H = 4;
  call("listed", args);
  args = good, args.bias = 100, args.bias_given = 1;
  call("given", args);
  args = good, args.y_strides[0] = 1, args.y_strides[1] = 2;
  call("transposed", args);
  args = good, args.H = 66;
  call("long", args);
  args = good, args.H = 5;
  call("odd", args);
  args = good, args.y_strides[0] = 2;
  call("overlap", args);
  args = good, args.x = NULL;
  call("missing", args);
  printf("old: %g\n", scaled_by_the_first_release(4));
  return 0;
}

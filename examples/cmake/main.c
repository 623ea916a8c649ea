/* Routes one token to 2 of 8 experts. */
#include "router.h"

#include <stdio.h>

int main(void) {
  const float logits[8] = {-3, 0, -2, -1, -4, 30, -5, -6};
  float weights[2];
  int32_t ids[2];

  router_args args;
  router_args_init(&args);
  args.tokens = 1;
  args.logits = logits;
  args.weights = weights;
  args.ids = ids;
  if (router_cpu(&args, NULL) != KGEN_OK) {
    fprintf(stderr, "%s\n", kgen_last_error());
    return 1;
  }
  for (int pick = 0; pick < 2; ++pick)
    printf("expert %d: %.3f\n", ids[pick], weights[pick]);
  return 0;
}

/* Rolls a loaded die, one roll at a time and all at once, and then shuffles the rolls. */
#include <hiplet/random.h>

#include "check.h"

enum { FACES = 6, ROLLS = 100000 };

int main(void) {
    static int64_t rolls[ROLLS];
    const double loading[FACES] = {0.1, 0.1, 0.1, 0.1, 0.1, 0.5};
    const int64_t trials = ROLLS;
    int64_t counts[FACES], sixes = 0;
    hiplet_context *context;
    check(hiplet_context_create(NULL, NULL, &context));

    hiplet_generator rng = hiplet_generator_from_seed(42);
    const hiplet_view p = hiplet_view_of(loading, HIPLET_FLOAT, 64, FACES),
                      each = hiplet_view_of(rolls, HIPLET_INT, 64, ROLLS),
                      n = hiplet_view_of(&trials, HIPLET_INT, 64, 1),
                      totals = hiplet_view_of(counts, HIPLET_INT, 64, FACES);
    hiplet_weights *die;
    check(hiplet_weights_create(context, &p, NULL, &die));
    check(hiplet_random_choice(die, &rng, 1, &each));
    check(hiplet_random_multinomial(context, &rng, &n, &p, &totals));
    check(hiplet_random_shuffle(context, &rng, &each, 0, 0, &each));
    hiplet_weights_destroy(die);
    hiplet_context_destroy(context);

    for (int i = 0; i < ROLLS; i++) sixes += rolls[i] == FACES - 1;
    printf("%lld sixes one way, and %lld the other\n", (long long)sixes,
           (long long)counts[FACES - 1]);
    return llabs(sixes - ROLLS / 2) < 1000 && llabs(counts[FACES - 1] - ROLLS / 2) < 1000
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

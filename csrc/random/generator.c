/* A generator's state on the host. */
#include "random/random.h"

static const uint64_t MAX_LAUNCHES = UINT64_C(1) << 31, MAX_POSITION = UINT64_C(1) << 61;

hiplet_generator hiplet_generator_from_seed(uint64_t seed) {
    return (hiplet_generator){HIPLET_GENERATOR_VERSION, .seed = seed};
}

hiplet_status hl_check_generator(const hiplet_generator *generator, uint64_t values) {
    HL_REQUIRE(generator);
    HL_CHECK(generator->version == HIPLET_GENERATOR_VERSION,
             "this generator's state has version %u, and this release knows %d", generator->version,
             HIPLET_GENERATOR_VERSION);
    HL_CHECK(generator->position <= MAX_POSITION && values <= MAX_POSITION - generator->position,
             "a generator gives at most 2^61 bulk values: spawn another");
    return HIPLET_OK;
}

hiplet_status hiplet_generator_at(const hiplet_generator *generator, uint64_t launch,
                                  hiplet_generator_handle *handle) {
    HL_TRY(hl_check_generator(generator, 0));
    HL_REQUIRE(handle);
    HL_CHECK(launch < MAX_LAUNCHES,
             "a generator serves launches 0 to 2^31 - 1, not %" PRIu64 ": spawn another", launch);
    *handle = (hiplet_generator_handle){HIPLET_HANDLE_LAYOUT, (hl_u32)launch, generator->seed};
    return HIPLET_OK;
}

hiplet_status hiplet_generator_next(hiplet_generator *generator, hiplet_generator_handle *handle) {
    HL_REQUIRE(generator);
    HL_TRY(hiplet_generator_at(generator, generator->launch, handle));
    generator->launch++;
    return HIPLET_OK;
}

hiplet_status hiplet_generator_skip(hiplet_generator *generator, uint64_t values) {
    HL_TRY(hl_check_generator(generator, values));
    generator->position += values;
    return HIPLET_OK;
}

/* Steele, Lea and Flood's SplitMix64 finaliser, which is one to one. */
static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

/* Siblings never share a seed, and Philox's streams under different keys are independent. */
hiplet_status hiplet_generator_spawn(hiplet_generator *generator, hiplet_generator *child) {
    HL_TRY(hl_check_generator(generator, 0));
    HL_REQUIRE(child);
    const uint64_t seed = mix(mix(generator->seed) + ++generator->children * 0x9E3779B97F4A7C15);
    *child = hiplet_generator_from_seed(seed);
    return HIPLET_OK;
}

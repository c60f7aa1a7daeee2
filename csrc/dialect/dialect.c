/* Each compiler has names that the others lack. The headers in this folder fill the gaps, and a
 * source gets only those whose names it uses, so that a small kernel compiles as quickly as ever.
 *
 * Many sources fill gaps themselves. Their functions win, because ours are templates. Where a
 * source declares a type or variable that some compiler has too, a macro renames it from there on.
 */
#include "dialect/dialect.h"

#include <stdlib.h>
#include <string.h>

#include "core/compile.h"
#include "dialect/declarations.h"

#define VECTORS_OF(T) " " T "1 " T "2 " T "3 " T "4"
#define VECTORS_OF_BOTH(T) VECTORS_OF(T) VECTORS_OF("u" T)
#define VECTORS \
    "dim3" VECTORS_OF_BOTH("char") VECTORS_OF_BOTH("short") VECTORS_OF_BOTH("int") \
        VECTORS_OF_BOTH("long") VECTORS_OF_BOTH("longlong") VECTORS_OF("float") \
            VECTORS_OF("double")
#define C_MATHS \
    "sqrt cbrt hypot pow exp exp2 exp10 expm1 fma log log2 log10 log1p sin cos tan sincos asin " \
    "acos atan atan2 sinh cosh tanh asinh acosh atanh copysign fabs fmod floor ceil trunc round " \
    "rint erf erfc lgamma tgamma fmin fmax fdim rsqrt"
#define SPECIAL_FUNCTIONS \
    "sinpi cospi sincospi rcbrt rhypot norm norm3d norm4d rnorm rnorm3d rnorm4d normcdf " \
    "normcdfinv " \
    "erfinv erfcinv erfcx cyl_bessel_i0 cyl_bessel_i1 powi"
#define INTEGER_EXTREMES "umin umax llmin llmax ullmin ullmax"
#define LIMITS \
    "CHAR_BIT *CHAR_MIN *CHAR_MAX *SHRT_MAX SHRT_MIN INT*_MIN INT*_MAX UINT*_MAX *LONG_MIN " \
    "*LONG_MAX SIZE_MAX FLT_M* DBL_M* FLT_EPSILON DBL_EPSILON HUGE_VAL* M_E M_LOG*E M_LN2 M_LN10 " \
    "M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_*SQRT*"

static const struct {
    const char *file, *names;
} parts[] = {
    {"assert", "assert __trap"},
    {"atomics", "atomic* unsafeAtomicAdd"},
    {"extremes", "min max " INTEGER_EXTREMES},
    {"limits", LIMITS " INT*_C UINT*_C"},
    {"vectors", VECTORS " make_*"},
    {"waves", "__*_sync __syncwarp __activemask __lane_id __shfl* __ballot __nanosleep ##"},
    {"intrinsics", "__*_r* __*f __*add __*mul* __*sad __b* __funnel* __*2*int* __hiloint2double "
                   "__popc* __ldc* fdividef ##"},
    {"maths", C_MATHS},
    {"special", SPECIAL_FUNCTIONS},
    {"half", "half2 __*half* __low2float __high2float *_fp16.h"},
    {"groups", "cooperative_groups"},
    {"std", "std"},
};

/* A source's own declaration of one of these gets another name. */
static const char TYPES[] =
    VECTORS " int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t "
            "ptrdiff_t uchar ushort uint ulong half half2 __half __half2";
/* The same, unless it is an overload. */
static const char FUNCTIONS[] = SPECIAL_FUNCTIONS " " INTEGER_EXTREMES " min max j0 j1 jn y0 y1 yn";
/* The same at any scope. */
static const char MACROS[] = LIMITS " assert offsetof NULL INFINITY NAN";

bool hl_is_vendor_header(hl_lexeme name) {
    return hl_token_is(
        name, "hip/hip_runtime.h hip/hip_runtime_api.h hip/hip_fp16.h hip/hip_vector_types.h "
              "hip/hip_cooperative_groups.h hip/device_functions.h hip/math_functions.h cuda.h "
              "cuda_runtime.h cuda_runtime_api.h cuda_fp16.h device_launch_parameters.h "
              "vector_types.h vector_functions.h cooperative_groups.h cooperative_groups/reduce.h "
              "cooperative_groups/scan.h");
}

bool hl_is_standard_header(hl_lexeme name) {
    return hl_token_is(name, "assert.h float.h limits.h math.h stddef.h stdint.h stdio.h stdlib.h "
                             "string.h cassert cfloat climits cmath cstddef cstdint cstdio cstdlib "
                             "cstring");
}

typedef struct translation {
    const char *target, *source;
    FILE *out;
    const char *written; /* the source has been copied up to here */
    bool wanted[HL_COUNT(parts)];
    bool has_operators, has_own_std;
    bool names_half, has_own_half; /* it is a common name for a variable */

    const char *numbered; /* this place in the source is on `line` */
    int line;
    bool renumbered;
} translation;

static void copy_up_to(translation *self, const char *place) {
    fwrite(self->written, 1, (size_t)(place - self->written), self->out);
    self->written = place;
}

/* Ends the lines that have been put in. */
static void resume_numbering(translation *self) {
    fprintf(self->out, "\n#line %d\n", self->line + hl_count_lines(self->numbered, self->written));
    self->renumbered = true;
}

/* `sinpi` for `sinpif`. */
static hl_lexeme without_suffix(hl_lexeme name) {
    name.length -= name.text[name.length - 1] == 'f';
    return name;
}

static void want_parts_for(translation *self, hl_lexeme token) {
    for (int i = 0; i < HL_COUNT(parts); i++)
        if (!self->wanted[i]) self->wanted[i] = hl_token_matches(token, parts[i].names);
    const hl_lexeme stem = without_suffix(token);
    if (stem.length < token.length && hl_token_is(stem, SPECIAL_FUNCTIONS))
        want_parts_for(self, stem);
}

/* The CPU keeps the system's headers, on which a kernel that is meant only for it may rely. */
static void translate_include(translation *self, hl_lexeme hash, hl_lexeme name) {
    const bool is_cpu = !strcmp(self->target, "cpu"), simulated = !strncmp(self->target, "sim", 3);
    const bool supplied = hl_is_vendor_header(name) || hl_token_is(name, "assert.h cassert") ||
                          (!is_cpu && hl_is_standard_header(name));
    char path[128];
    snprintf(path, sizeof path, "%.*s", name.length, name.text);
    const bool refused = simulated && !supplied && !hl_embedded(path);
    if (!supplied && !refused) return;
    want_parts_for(self, name);
    copy_up_to(self, hash.text);
    if (refused)
        fprintf(self->out, "#error \"%.*s is in no include folder, and a GPU's compiler lacks it\"",
                name.length, name.text);
    self->written = name.text + name.length + 1;
}

static void translate_directive(translation *self, hl_lexeme hash) {
    const hl_lexeme name = hl_included_name(hash);
    if (name.length) translate_include(self, hash, name);
    if (hl_begins_directive(hash, "line")) {
        self->line = (int)strtol(hl_token_after(hl_token_after(hash)).text, NULL, 10) - 1;
        self->numbered = hash.text;
    }
    /* The compiler ignores a `#line` in a branch that it skips, but counts the lines there. */
    if (self->renumbered && hl_begins_directive(hash, "else elif endif")) {
        copy_up_to(self, hl_directive_end(hash));
        resume_numbering(self);
    }
}

static bool follows(const char *source, const char *word, hl_lexeme name) {
    for (const char *at = source; (at = strstr(at, word)); at++)
        if (hl_same_token(hl_first_token(at + strlen(word)), name)) return true;
    return false;
}

static bool follows_a_type(const hl_walk *walk) {
    return hl_token_matches(walk->previous, "void bool int unsigned long float double auto *_t");
}

static bool needs_another_name(const translation *self, const hl_walk *walk) {
    const hl_lexeme name = walk->token;
    if ((follows_a_type(walk) || hl_token_is(walk->next, "=")) && hl_token_matches(name, MACROS))
        return true;
    if (!walk->declares) return false;

    /* A name in a namespace collides with nothing until the namespace is used. */
    for (int i = 0; i < walk->depth; i++)
        if (walk->namespaces[i].length &&
            !follows(self->source, "using namespace", hl_first_token(walk->namespaces[i].text)))
            return false;

    /* A macro would rename `std::uint32_t` and `point.norm` too. */
    if (hl_token_is(name, TYPES)) return !follows(self->source, "std::", name);
    const bool overloads = *walk->next.text == '(' && !walk->statement.is_kernel;
    return !overloads &&
           (hl_token_is(name, FUNCTIONS) || hl_token_is(without_suffix(name), SPECIAL_FUNCTIONS)) &&
           !follows(self->source, ".", name) && !follows(self->source, "->", name) &&
           !follows(self->source, "::", name);
}

static void rename_from_here(translation *self, const char *prefix, hl_lexeme name) {
    copy_up_to(self, name.text);
    fprintf(self->out, "\n#undef %s%.*s\n#define %s%.*s hl_own_%s%.*s", prefix, name.length,
            name.text, prefix, name.length, name.text, prefix, name.length, name.text);
    resume_numbering(self);
}

/* As in `inline float fminf(float a, float b)`, which sources supply for a host compiler. On AMD it
 * would become the device's too, and collide with hipRTC's own. */
static bool repeats_maths_for_the_host(const hl_walk *walk) {
    const hl_lexeme name = walk->token, type = hl_token_after(walk->next);
    const hl_lexeme after_one = hl_token_after(hl_token_after(type));
    const bool is_maths = hl_token_is(name, C_MATHS " " SPECIAL_FUNCTIONS) ||
                          hl_token_is(without_suffix(name), C_MATHS " " SPECIAL_FUNCTIONS);
    return walk->declares && !walk->depth && !walk->statement.on_device &&
           !walk->statement.is_kernel && is_maths && hl_token_is(walk->previous, "float double") &&
           hl_same_token(type, walk->previous) &&
           (*after_one.text == ')' || hl_same_token(hl_token_after(after_one), type));
}

static void translate_identifier(translation *self, const hl_walk *walk) {
    const hl_lexeme name = walk->token;
    self->has_operators |= hl_token_is(name, "operator") && !walk->statement.braces;
    self->has_own_half |= hl_token_is(name, "half") && (follows_a_type(walk) || walk->declares);
    if (needs_another_name(self, walk)) {
        rename_from_here(self, "", name);
        if (hl_token_is(name, VECTORS) && hl_token_is(walk->previous, "struct } )"))
            rename_from_here(self, "make_", name);
    }

    if (!strncmp(self->target, "gfx", 3) && repeats_maths_for_the_host(walk)) {
        copy_up_to(self, name.text);
        fputs("hl_unused_", self->out);
    }

    /* hipRTC gives the host no way to reach a static variable. In a source that is compiled
     * alone, the keyword changes nothing else. */
    const char *keyword = walk->statement.static_keyword;
    if (hl_declares_variable(walk) && keyword && keyword >= self->written) {
        copy_up_to(self, keyword);
        self->written += fprintf(self->out, "%*s", (int)strlen("static"), "");
    }
}

static void translate(translation *self) {
    for (hl_walk walk = hl_walk_through(self->source); hl_walk_on(&walk);) {
        const hl_lexeme token = walk.token;
        const bool is_identifier = hl_is_identifier(token);
        if (is_identifier || hl_token_is(token, "##")) want_parts_for(self, token);
        if (token.in_directive && token.starts_line) translate_directive(self, token);
        if (!token.in_directive && is_identifier) translate_identifier(self, &walk);
        self->names_half |= hl_token_is(token, "half");
        self->has_own_std |= walk.depth && hl_token_is(walk.namespaces[0], "std");
    }
    fputs(self->written, self->out);
    if (self->names_half && !self->has_own_half) want_parts_for(self, hl_first_token("__half"));
}

/* hl_flatten moves the headers to the front in this order, after hiplet's others, which therefore
 * never see the dialect's macros. */
static void write_includes(const translation *self) {
    fputs("\n#include \"dialect/basics.hpp\"\n", self->out);
    for (int i = 0; i < HL_COUNT(parts); i++) {
        if (!self->wanted[i] || (self->has_own_std && !strcmp(parts[i].file, "std"))) continue;
        fprintf(self->out, "#include \"dialect/%s.hpp\"\n", parts[i].file);
        if (!self->has_operators && !strcmp(parts[i].file, "vectors"))
            fputs("#include \"dialect/vector_operators.hpp\"\n", self->out);
    }
    fputs("#include \"dialect/device_by_default.hpp\"\nHL_END_OF_SOURCE\n", self->out);
}

hiplet_status hl_apply_dialect(const char *target, const char *source, hl_bytes *text) {
    translation self = {
        target,   source, open_memstream(&text->data, &text->size), source, .numbered = source,
        .line = 1};
    if (!self.out) return HL_NO_MEMORY();
    translate(&self);
    write_includes(&self);
    return hl_close_text(self.out, HIPLET_OK);
}
